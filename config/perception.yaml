# The node's parameters, at their defaults. Copy this file and pass it as params_file:=PATH.
/**:
  ros__parameters:
    # A bundled model's name, or the folder that `ldu export` wrote.
    model: fast

    # tensorrt: the GPU or an error, never the CPU. onnxruntime: the CPU.
    # auto: TensorRT where it and a GPU are present; the log says which it chose and why.
    backend: auto

    # Metres need a focal length. It comes from camera_info unless one of these two is above 0.
    # With none of the three, there is no depth and the rest goes on.
    focal_px: 0.0  # in the pixels of the images as they arrive
    hfov_deg: 0.0  # the horizontal field of view

    # The alert turns STALE this many seconds after the last processed frame arrived.
    max_latency: 1.0

    # A picture of the camera's proportions, black on what is never unknown, such as the bonnet.
    mask: ""

    # WARN only for objects within a corridor this wide, and within this range. 0 is no limit.
    # An object with no distance always counts.
    corridor_m: 0.0
    range_m: 0.0

    # Empty is the model's own ood_score. For comparisons: novelty, ldu, softmax or max_logit.
    score: ""
