"""Upstream's three networks, spelt out in stock Chainer links, as a check on the layer records."""

import chainer
import chainer.functions as F
import chainer.links as L


class Block(chainer.Chain):
    def __init__(self):
        super().__init__()
        with self.init_scope():
            self.c1, self.c2 = L.Convolution2D(128, 128, 3, 1, 1), L.Convolution2D(128, 128, 3, 1, 1)
            self.b1, self.b2 = L.BatchNormalization(128), L.BatchNormalization(128)

    def forward(self, x):
        return x + self.b2(self.c2(F.relu(self.b1(self.c1(x)))))


class StockNetwork(chainer.Chain):
    def __init__(self, generation="upstream", weights=None):
        super().__init__()
        self.generation = generation
        with self.init_scope():
            self.c1 = L.Convolution2D(3, 32, 9, 1, 4)
            self.c2 = L.Convolution2D(32, 64, 4, 2, 1)
            self.c3 = L.Convolution2D(64, 128, 4, 2, 1)
            self.r1, self.r2, self.r3, self.r4, self.r5 = (Block() for _ in range(5))
            if generation == "upstream-resize":
                self.d1, self.d2 = L.Convolution2D(128, 64, 3, 1, 1), L.Convolution2D(64, 32, 3, 1, 1)
                self.d3 = L.Convolution2D(32, 3, 9, 1, 4)
            else:
                self.d1, self.d2 = L.Deconvolution2D(128, 64, 4, 2, 1), L.Deconvolution2D(64, 32, 4, 2, 1)
                self.d3 = L.Deconvolution2D(32, 3, 9, 1, 4)
            self.b1, self.b2, self.b3, self.b4, self.b5 = (L.BatchNormalization(n) for n in (32, 64, 128, 64, 32))
        for name, parameter in self.namedparams() if weights else ():
            parameter.array[...] = weights[name[1:]]

    def outer(self, convolution, norm, x):
        if self.generation == "upstream-resize":
            return F.relu(norm(convolution(x)))
        return norm((F.relu if self.generation == "upstream-early" else F.elu)(convolution(x)))

    def forward(self, x):
        """(1, 3, height, width), 0 to 255, both ways."""
        x = x - 120 if self.generation == "upstream-early" else x
        x = self.outer(self.c3, self.b3, self.outer(self.c2, self.b2, self.outer(self.c1, self.b1, x)))
        x = self.r5(self.r4(self.r3(self.r2(self.r1(x)))))
        for convolution, norm in ((self.d1, self.b4), (self.d2, self.b5)):
            if self.generation == "upstream-resize":
                x = F.unpooling_2d(x, 2, cover_all=False)
            x = self.outer(convolution, norm, x)
        return (F.tanh(self.d3(x)) + 1) * 127.5
