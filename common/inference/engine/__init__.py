"""An accelerator for acting: Numba runs those Keras models whose every layer it knows exactly."""
