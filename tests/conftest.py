import signal

import hypothesis

from common.nets.backend import start_tensorflow

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")

start_tensorflow(threads=1)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup, the programs would ignore the tests'.
