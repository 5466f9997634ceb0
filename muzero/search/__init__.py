"""One batched tree search inside any model. Nothing here imports TensorFlow."""
