import pickle

import jax.numpy as jnp
import numpy as np
import pytest
import torch

import twiddle
from bracket_support import TAU, random_modes
from support import DEVICES, IS_FULL, distance
from term_support import (
    LIMITS,
    Model,
    cross,
    flux_form,
    inverse,
    navier_stokes,
    random_term,
    solenoidal,
)
from twiddle.spectral import Bracket, Grid

LINE = Grid(8)
(DX,), X, K = LINE.derivatives, LINE.to_space, LINE.to_modes


def widest(device):
    return "F" if device == "webgpu" else "D"


def points(*shape):
    return np.meshgrid(*[np.arange(n) * TAU / n for n in shape], indexing="ij")


@pytest.mark.parametrize(
    ("device", "seed"),
    [(x, seed) for x in DEVICES for seed in range(180 if x == "cpu" else 36 if IS_FULL else 12)],
)
def test_a_random_term_equals_the_model(device, seed):
    for dtype in "FD" if device == "cpu" else "FD"[seed % 2 * (device != "webgpu")]:
        case = random_term(seed, dtype)
        assert distance(case.ours(device=device), case.expected()) < LIMITS[dtype]


@pytest.mark.parametrize("seed", range(100, 112))
def test_a_random_term_of_two_dimensions_equals_the_model(gpu, seed):
    dtype = "FD"[seed % 2 * (gpu != "webgpu")]
    case = random_term(seed, dtype, rank=2)
    assert distance(case.ours(device=gpu), case.expected()) < LIMITS[dtype]


@pytest.mark.parametrize(
    ("shape", "options", "nz"),
    [
        ((225, 150), {}, 1),
        ((135, 120), {"real": False, "dealias": None}, 3),
        ((128, 100), {"dealias": "3/2"}, 2),
        ((90, 320), {"dealias": (7, 101)}, 1),
    ],
)
def test_planes_too_large_for_shared_memory_go_in_strips(gpu, shape, options, nz):
    grids = [kind(shape, axes=(-3, -2), **options) for kind in (Grid, Model)]
    q, psi = (
        random_modes((2, *grids[1].modes, nz), "F"),
        random_modes((*grids[1].modes, nz), "F", 1),
    )
    rate, largest = flux_form(grids[0])(q, psi, U=0.5, max_abs=True, device=gpu)
    assert distance(rate, flux_form(grids[1])(q, psi, U=0.5)) < LIMITS["F"]
    alone = flux_form(grids[0]).max_abs(q, psi, U=0.5, device=gpu)
    assert distance(alone, largest) < LIMITS["F"]
    assert distance(largest, flux_form(grids[0]).max_abs(q, psi, U=0.5)) < 2 * LIMITS["F"]


def test_burgers(device):
    grid = Grid(12, dealias="3/2")
    (dx,) = grid.derivatives
    term = grid.term(lambda u: -dx * grid.to_modes(grid.to_space(u) ** 2) / 2)
    sine = np.eye(7, dtype=widest(device)) * -6j
    rate = term(sine[2] + sine[5], device=device)
    assert distance(rate, 1.5 * sine[3] - sine[4]) < LIMITS[widest(device)]


def test_nonlinear_schrodinger(device):
    grid = Grid(12, real=False, dealias="3/2")
    X, K = grid.to_space, grid.to_modes
    psi = np.fft.fft(2 * np.cos(5 * points(12)[0])).astype(widest(device))
    rate = grid.term(lambda psi: 1j * K(abs(X(psi)) ** 2 * X(psi)))(psi, device=device)
    assert distance(rate, 3j * psi) < LIMITS[widest(device)]


def test_the_flux_form_equals_the_bracket(device):
    q, psi = np.fft.rfft2(np.random.default_rng(0).normal(size=(2, 3, 20, 24))).astype(
        widest(device)
    )
    bracket = Bracket((3, 20, 24), "D", (3, 5), dealias=True, real=True, axes=(-2, -1))
    rate = flux_form(Grid((20, 24), (3, 5)))(q, psi[0], U=0, device=device)
    assert distance(rate, -bracket(psi[0], q)) < LIMITS[widest(device)]


def test_electromagnetic_gyrokinetics_equals_two_brackets(device):
    grid, dtype = Grid((12, 10), (3, 5), axes=(-2, -3)), widest(device)
    (dx, dy), X, K = grid.derivatives, grid.to_space, grid.to_modes
    g, phi, a = random_modes((2, 3, 6, 12, 8), dtype), *random_modes((2, 6, 12, 8), dtype, 1)
    j0 = random_modes((2, 1, 6, 12, 8), dtype, 2).real

    @grid.term
    def both(g, phi, a):
        return [K(X(dx * g) * X(dy * j0 * f) - X(dy * g) * X(dx * j0 * f)) for f in (phi, a)]

    bracket = Bracket((2, 3, 10, 12, 8), "D", (5, 3), dealias=True, real=True)
    for rate, f in zip(both(g, phi, a, device=device), (phi, a), strict=True):
        assert distance(rate, -bracket(j0 * f.astype("D"), g)) < LIMITS[dtype]


@pytest.mark.parametrize("dealias", ["2/3", "3/2"])
def test_taylor_green(device, dealias):
    x, y, z = points(12, 10, 8)
    u = np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z), 0 * x
    modes = [np.fft.rfftn(each).astype(widest(device)) for each in u]
    rate = navier_stokes(Grid(x.shape, dealias=dealias))(*modes, device=device)[0]
    expected = np.fft.rfftn(-np.sin(2 * x) * np.cos(2 * z) / 8)
    assert np.linalg.norm(rate - expected) < LIMITS[widest(device)] * np.linalg.norm(modes)


def test_magnetohydrodynamics(device):
    def on(grid):
        d, X, K = grid.derivatives, grid.to_space, grid.to_modes

        @grid.term
        def term(*fields):
            u, b = fields[:3], fields[3:]
            u, w, b, j = ([*map(X, x)] for x in (u, cross(d, u), b, cross(d, b)))
            force = [K(x + y) for x, y in zip(cross(u, w), cross(j, b), strict=True)]
            return *solenoidal(d, force), *cross(d, [*map(K, cross(u, b))])

        return term

    fields = random_modes((6, 12, 16, 6), widest(device))
    rates = on(Grid((12, 16, 10)))(*fields, device=device)
    assert (
        distance(np.array(rates), np.array(on(Model((12, 16, 10)))(*fields)))
        < LIMITS[widest(device)]
    )


@pytest.mark.parametrize("dealias", ["2/3", "3/2", None])
@pytest.mark.parametrize(
    ("shape", "batch"),
    [((10,), ()), ((20, 18), ()), ((15, 8), (8,)), ((12, 20, 16), ()), ((6, 7, 9), (2,))],
    ids=str,
)
def test_self_conjugate_planes_are_exactly_hermitian(device, shape, batch, dealias):
    grid = Grid(shape, axes=range(len(shape)), dealias=dealias)
    d, X, K = grid.derivatives, grid.to_space, grid.to_modes
    term = grid.term(lambda u: (d[0] + d[-1] ** 2) / (1 - d[0] ** 2) * K(X(u) * X(d[0] * u)))
    rate, others = term(random_modes(grid.modes + batch, "F"), device=device), range(len(shape) - 1)
    for j in [0] if shape[-1] % 2 else [0, -1]:
        plane = rate.take([j], len(shape) - 1)
        assert np.array_equal(
            plane.conj(),
            np.roll(np.flip(plane, others), 1, tuple(others) or None) if others else plane,
        )


@pytest.mark.parametrize("seed", range(9))
def test_max_abs_comes_from_the_same_pass(device, seed):
    case = random_term(seed, "F")
    case.options["dealias"] = "2/3"
    case.coefficients["p"] = 2.0
    model = Model(**case.options)
    term, options = case.on(Grid(**case.options)), case.coefficients | {"device": device}
    case.on(model)(*case.fields, **case.coefficients)
    rates, largest = term(*case.fields, max_abs=True, **options)
    assert largest == pytest.approx([*dict.fromkeys(abs(x).max() for x in model.values)], rel=1e-6)
    assert distance(np.array(rates), case.expected()) < LIMITS["F"]
    spoilt = [x * np.float32(np.nan) for x in case.fields]
    assert np.isnan(term.max_abs(*spoilt, **options)).all()


@pytest.mark.parametrize("shape", [(3, 30, 10), (30, 10, 8)], ids=str)
def test_out_scale_accumulate_and_dropped_modes(device, shape):
    axes = (-2, -1) if shape[0] == 3 else (-3, -2)
    flux, model = flux_form(Grid((30, 18), axes=axes)), Model((30, 18), axes=axes)
    q, psi, before = random_modes((3, *shape), "F")
    plain = flux(q, psi, U=0.5, device=device)
    assert np.array_equal(
        plain != 0, np.broadcast_to(model.mask & (sum(map(abs, model.derivatives)) > 0), shape)
    )
    out = np.full_like(q, np.nan)
    assert flux(*np.where(model.mask, [q, psi], np.nan), U=0.5, out=out, device=device) is out
    assert np.array_equal(out, plain)
    out = np.asfortranarray(before)
    flux(q, psi, U=0.5, out=out, scale=-0.5, accumulate=True, device=device)
    assert np.array_equal(out, before - 0.5 * plain)
    assert np.array_equal(flux(q, psi, U=0.5, out=q, device=device), plain)


def test_several_results_go_in_place_into_one_array(device):
    term, u = navier_stokes(Grid((12, 8, 10))), random_modes((3, 12, 8, 6), "F")
    expected = u + np.float32(0.25) * np.array(term(*u, device=device))
    assert term(*u, out=u, scale=0.25, accumulate=True, device=device) is u
    assert np.array_equal(u, expected)
    last = np.moveaxis(np.stack(u, -1), -1, 0)
    assert np.array_equal(term(*last, out=last, device=device), term(*u, device=device))


@pytest.mark.parametrize(
    ("shape", "axes", "q", "psi"),
    [
        ((200, 250), None, (200, 126), (200, 126)),
        ((64, 48), None, (7, 64, 25), (64, 25)),
        ((32, 24), (-2, -3), (2, 5, 13, 32, 23), (2, 1, 13, 32, 23)),
        ((128, 96), (-2, -3), (49, 128, 8), (49, 128, 8)),
    ],
    ids=str,
)
def test_every_thread_count_gives_the_same_bits(shape, axes, q, psi):
    flux, fields = (
        flux_form(Grid(shape, axes=axes)),
        (random_modes(q, "F"), random_modes(psi, "F", 1)),
    )
    u, flow = random_modes((3, 40, 48, 31), "F"), navier_stokes(Grid((40, 48, 60)))
    assert (
        distance(flux(*fields, U=1), flux_form(Model(shape, axes=axes))(*fields, U=1)) < LIMITS["F"]
    )
    for threads in (2, 3, 8):
        assert np.array_equal(flux(*fields, U=1, threads=threads), flux(*fields, U=1, threads=1))
        assert np.array_equal(flow(*u, threads=threads), flow(*u, threads=1))


def test_a_nan_stays_in_its_item():
    grid = Grid(32)
    u = random_modes((20, 17), "F")
    u[5, 1] = np.nan
    rate = grid.term(lambda u: grid.to_modes(grid.to_space(u) ** 2))(u)
    assert np.flatnonzero(np.isnan(rate).any(1)).tolist() == [5]


def test_a_shared_subexpression_is_transformed_once():
    grid, u = Grid(64), random_modes((33,))
    X, K = grid.to_space, grid.to_modes
    with twiddle.energy.Ledger() as ledger:
        grid.term(lambda u: (K(X(u) * X(u)), 2 * K(X(u) * X(u))))(u)
    assert ledger.total.gflop == pytest.approx(2 * 2.5 * 64 * 6e-9)


def test_numpys_functions_defaults_and_linear_parts():
    def on(grid):
        d, X, K = (
            np.array(grid.derivatives, object) if isinstance(grid, Grid) else grid.derivatives,
            grid.to_space,
            grid.to_modes,
        )

        @grid.term
        def term(u, nu=0.25):
            v = X(u)
            product = np.square(np.abs(v)) * np.conj(v) + np.real(v) * v.imag + np.float32(2) * v**3
            return (np.negative(K(product)) + nu * d[0] ** 2 * u) * np.arange(8.0)

        return term

    u = random_modes((8,))
    for nu in {}, {"nu": 2j}, {"nu": np.arange(8)}, {"nu": [[1], [2]]}:
        ours, exact = (on(kind((8,), real=False, dealias=None))(u, **nu) for kind in (Grid, Model))
        assert distance(ours, exact) < LIMITS["D"]


def test_types_libraries_pickles_and_empty_batches():
    flux, (q, psi) = flux_form(Grid((8, 8))), random_modes((2, 8, 5), "F")
    expected = flux(q, psi, U=np.float64(2))
    assert expected.dtype == "F"
    assert flux(q, psi.tolist(), U=2).dtype == "D"
    for convert in torch.from_numpy, jnp.asarray:
        result = flux(convert(q), convert(psi), U=convert(np.full((8, 1), 2.0)))
        assert type(result) is type(convert(q))
        assert np.array_equal(result, expected)
    assert np.array_equal(pickle.loads(pickle.dumps(flux))(q.astype(">c8"), psi, U=2), expected)
    assert flux(np.zeros((0, 8, 5), "F"), psi, U=2).shape == (0, 8, 5)
    assert not flux.max_abs(np.zeros((0, 8, 5), "F"), psi, U=2).any()


@pytest.mark.parametrize("side", [1e-22, 1e-3, 4e6, 1e12, 1e22])
def test_multipliers_keep_their_accuracy_in_a_box_of_any_size(device, side):
    def on(grid):
        (dy, dx), X, K = grid.derivatives, grid.to_space, grid.to_modes
        laplacian = dx**2 + dy**2
        return grid.term(
            lambda u: (
                dx**4 * inverse(laplacian**2) * u,
                (side / 20) ** 8 * laplacian**4 * u,
                dx * inverse(laplacian) * K(X(dy * u) * X(side * dx * u)),
                inverse(side**-2 - laplacian) / side**2 * u,
            )
        )

    u, box = random_modes((8, 5), "F"), {"shape": (8, 8), "lengths": (side, 2 * side)}
    for ours, exact in zip(on(Grid(**box))(u, device=device), on(Model(**box))(u), strict=True):
        assert distance(ours, exact * Model(**box).mask) < LIMITS["F"]


def test_an_array_is_taken_as_it_was_when_the_function_used_it():
    def on(grid, ones):
        def series(u):
            weights, total = ones(5), 0
            for power in 1, 2, 3:
                total = total + weights * grid.to_modes(grid.to_space(u) ** power)
                weights *= 0.5
            return total

        return grid.term(series)

    u = random_modes((5,))
    assert distance(on(LINE, np.ones)(u), on(Model((8,)), np.ones)(u)) < LIMITS["D"]
    with pytest.raises(ValueError, match="changes a tensor in place"):
        on(LINE, torch.ones)


@LINE.term
def squares(*fields):
    return K(X(np.array(fields)) ** 2)


def test_a_function_of_any_number_of_fields():
    u = random_modes((2, 5))
    assert np.array_equal(pickle.loads(pickle.dumps(squares))(*u), squares(u)[0])
    assert np.array_equal(LINE.term(lambda a, b: a - b)(b=u[1], a=u[0])[:3], (u[0] - u[1])[:3])


def test_a_grid_describes_its_modes():
    grid = Grid((6, 4), (1, 2), axes=(-2, -3))
    assert (grid.modes, grid.cutoffs) == ((6, 3), (1, 1))
    kx, ky = grid.wave_numbers
    assert np.allclose(kx, TAU * np.fft.fftfreq(6, 1 / 6)[:, None])
    assert np.allclose(ky, TAU * np.fft.rfftfreq(4, 2 / 4)[:, None, None])


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda u: K(np.sin(X(u))), TypeError, "cannot take sin"),
        (lambda u: np.exp(DX) * u, TypeError, "cannot take exp"),
        (lambda u: K(np.where(True, X(u), 0)), TypeError, "cannot take where"),
        (lambda u: K(abs(X(u))), TypeError, "cannot take abs"),
        (lambda u: K(abs(X(u)) ** 3), TypeError, "abs to the power 3"),
        (lambda u: K(X(u) ** 0.5), TypeError, "the power 0.5"),
        (lambda u: K(X(u) * (X(u) > 0)), TypeError, "a comparison"),
        (lambda u: K(X(u[0])), TypeError, "an element"),
        (lambda u: K(X(u).mean()), AttributeError, r"cannot take \.mean"),
        (lambda u: K(1 / X(u)), ValueError, "division by values"),
        (lambda u: K(X(u * u)), ValueError, "product of modes"),
        (lambda u: K(X(u + 1)), ValueError, "a sum of modes and a number"),
        (lambda u: K(X(u.conj())), ValueError, "conjugate of modes"),
        (lambda u: K(DX * X(u)), ValueError, "a derivative is used in physical space"),
        (lambda u: K(u * X(u)), ValueError, "a field is used in physical space"),
        (lambda u: K(X(K(X(u)))), ValueError, "to physical space and back once"),
        (lambda u: X(u), ValueError, "put them through to_modes"),
        (lambda u: K(1j * X(u)), ValueError, "complex factor"),
        (lambda u: K(X(np.ones(5))), TypeError, "to_space is given a ndarray"),
        (lambda u: Grid(6).derivatives[0] * u, ValueError, "another grid"),
        (lambda u: DX, ValueError, "neither a field nor to_modes"),
        (lambda u: None, TypeError, "a term meets None"),
        (lambda u: (), ValueError, "no result"),
        (lambda u: [K(X(i * u)) for i in range(1, 66)], ValueError, "expected at most 64"),
        (lambda u, *, scale: u, ValueError, "a coefficient is named scale"),
    ],
)
def test_what_no_kernel_can_do_is_refused_by_name(function, error, words):
    with pytest.raises(error, match=words):
        LINE.term(function)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"shape": (2, 2, 2, 2)}, "one to three extents"),
        ({"shape": (4, 2**40)}, "shape is 1099511627776"),
        ({"lengths": (1,)}, "lengths has 1 entries"),
        ({"lengths": (1, np.inf)}, "positive, finite"),
        ({"axes": (-1, -1)}, "distinct"),
        ({"dealias": "4/5"}, "2/3, 3/2"),
        ({"dealias": (1, 2, 3)}, "dealias has 3 entries"),
    ],
)
def test_a_bad_grid_is_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        Grid(**{"shape": (4, 4)} | arguments)


def test_a_bad_call_is_refused_and_changes_nothing():
    flux, q = flux_form(Grid((8, 8))), random_modes((2, 8, 5))
    out, padded = q.copy(), flux_form(Grid((8, 8), dealias="3/2"))
    for call, error, words in [
        (lambda: flux(q, q[..., :1], U=1, out=out), ValueError, r"psi has shape \(2, 8, 1\)"),
        (lambda: flux(q.swapaxes(1, 2), q, U=1, out=out), ValueError, r"the grid's \(8, 5\) modes"),
        (lambda: flux(q, q[[0, 1, 0]], U=1, out=out), ValueError, "expected 1 or 2 along axis -3"),
        (lambda: flux(q, q, U=q.real, out=out), ValueError, r"U has shape .* \(8, 8\) points"),
        (lambda: padded(q, q, U=np.ones((8, 1)), out=out), ValueError, "give its modes as a field"),
        (lambda: flux(q, q, U=1j, out=out), TypeError, "U is complex"),
        (lambda: flux(q, q, U=None, out=out), TypeError, "U is None"),
        (lambda: flux(q, q, out=out), TypeError, r"expected the fields \['q', 'psi'\] and \['U'\]"),
        (lambda: flux(q, U=1, out=out), TypeError, "is given 1 fields"),
        (lambda: flux(q, q, U=1, out=out[0]), ValueError, "out has shape"),
        (lambda: flux(q, q, U=1, out=out.astype("F")), TypeError, "out has dtype complex64"),
        (lambda: flux(q, out[0], U=1, out=out), ValueError, "out overlaps psi"),
        (lambda: flux(q, q, U=1, accumulate=True), ValueError, "to accumulate into"),
        (lambda: LINE.term(lambda u: (u, u))(q, out=(out, out)), ValueError, "two of out overlap"),
        (lambda: LINE.term(lambda u: (u, u))(q, out=[out]), ValueError, "out has 1 entries"),
    ]:
        with pytest.raises(error, match=words):
            call()
        assert np.array_equal(out, q)
