"""The bracket in float64, straight from its definition, and the known answers."""

import numpy as np

TAU = 2 * np.pi
PLANE = (-3, -2)

# Step: (sum |g|^2, sum |phi|^2, RMS of the bracket)
GOLDEN = {
    0: (17.74400999, 1.880873054, 5.961257811e-3),
    4: (17.74619023, 1.880986263, 5.960971842e-3),
}


def golden_state():
    species, m, y, x, z = np.indices((2, 3, 6, 4, 2))
    theta = 0.41 * (species + 1) + 0.29 * (m + 1) + 0.17 * y + 0.23 * x + 0.31 * (z + 1)
    return (np.sin(theta) + 0.5j * np.cos(1.7 * theta)) / (1 + species + m + y / 4 + x / 2 + z)


def random_modes(shape, dtype=np.complex128, seed=0):
    parts = np.random.default_rng(seed).uniform(-1, 1, (2, *shape))
    return (parts[0] + 1j * parts[1]).astype(dtype)


def stored(shape, real):
    *leading, ny, nx, nz = shape
    return (*leading, ny // 2 + 1 if real else ny, nx, nz)


class Reference:
    def __init__(self, shape, lengths=(TAU, TAU), dealias=False, real=False):
        self.ny, self.nx = ny, nx = shape[-3:-1]
        self.real = real
        jy = np.rint(np.fft.fftfreq(ny) * ny)[: stored(shape, real)[-3], None, None]
        jx = np.rint(np.fft.fftfreq(nx) * nx)[:, None]
        self.ky, self.kx = jy * TAU / lengths[0], jx * TAU / lengths[1]
        self.k2 = self.kx**2 + self.ky**2
        self.dy = 1j * self.ky * ((2 * jy != -ny) if real else 1)
        self.dx = 1j * self.kx * ((2 * jx != -nx) if real else 1)
        self.mask = (3 * abs(jy) < ny) & (3 * abs(jx) < nx) | (not dealias)

    def to_space(self, modes):
        if self.real:
            return np.fft.irfftn(modes, (self.nx, self.ny), PLANE[::-1])
        return np.fft.ifftn(modes, axes=PLANE)

    def to_modes(self, values):
        if self.real:
            return np.fft.rfftn(values, axes=PLANE[::-1])
        return np.fft.fftn(values, axes=PLANE)

    def gradient(self, modes):
        kept = np.where(self.mask, np.asarray(modes, np.complex128), 0)
        return self.to_space(self.dx * kept), self.to_space(self.dy * kept)

    def __call__(self, phi, g):
        (phi_x, phi_y), (g_x, g_y) = self.gradient(phi), self.gradient(g)
        return self.mask * self.to_modes(phi_x * g_y - phi_y * g_x)

    def field(self, g):
        return np.asarray(g, np.complex128)[:, 0].sum(0) / (1 + self.k2) * (self.k2 > 0)

    def rhs(self, g):
        return -self(self.field(g), g)

    def max_gradient(self, phi):
        return tuple(abs(part).max() for part in self.gradient(phi))


def runge_kutta(rhs, state, dt, steps):
    for _ in range(steps):
        a = rhs(state)
        b = rhs(state + dt / 2 * a)
        c = rhs(state + dt / 2 * b)
        state = state + dt / 6 * (a + 2 * b + 2 * c + rhs(state + dt * c))
    return state
