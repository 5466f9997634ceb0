"""Running a Keras model to act, in any process."""
