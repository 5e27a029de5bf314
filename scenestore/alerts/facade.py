from contextlib import nullcontext


class Alerts:
    def __init__(self, *parts):
        self.following = nullcontext
