"""One batched tree search inside any model, learnt or not. It needs no TensorFlow."""
