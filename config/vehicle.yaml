# For a vehicle with an NVIDIA GPU: preset:=vehicle. perception.yaml has every key.
# Before the first drive, with a network: ldu pull accurate && ldu build-engine accurate
/**:
  ros__parameters:
    # After `ldu calibrate --model accurate`, name the folder that it wrote.
    model: accurate

    # The GPU or an error: on a CPU this model is too slow to drive by.
    backend: tensorrt

    # Whatever is missing is downloaded or built at configure, never while active.
    build_while_active: false
    # With the camera's size, like 1920x1080, only that engine is needed.
    image_size: ""

    # A picture of the camera's proportions, black on the bonnet.
    mask: ""
