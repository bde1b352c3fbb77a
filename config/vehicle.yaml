# For a vehicle with an NVIDIA GPU. Pass it as params_file:=PATH; perception.yaml has every key.
# Before the first drive, with a network:
#   ldu pull accurate && ldu build-engine accurate --size WIDTHxHEIGHT
/**:
  ros__parameters:
    # After `ldu calibrate --model accurate`, name the folder that it wrote.
    model: accurate

    # The GPU or an error: on a CPU this model is too slow to drive by.
    backend: tensorrt

    # A picture of the camera's proportions, black on the bonnet.
    mask: ""
