"""What a worker hosts in test_acting. It imports no layer of the model."""

from common.inference.evaluator import Evaluator


class RemoteActor:
    def __init__(self, layout, index):
        self.network = Evaluator(layout, history=2)

    def act(self, weights, *inputs):
        self.network.load(weights)
        return self.network(*inputs)
