import pytest

torch = pytest.importorskip("torch")
package = pytest.importorskip("entmax")

from generation.entmax import entmax, entmax_loss

ALPHAS = (1.01, 1.05, 1.2, 1.3, 1.5, 2.0)


def scores(kind, rows=6):
    z = torch.randn(rows, 50_257, generator=torch.Generator().manual_seed(0))
    return {
        "like GPT-2's": 4 * z - 90,
        "flat": 0.01 * z,
        "all tied": torch.zeros_like(z),
        "tied in places": (3 * z).round(),
        "masked": (3 * z).masked_fill(torch.arange(50_257) > 100, -1e9),
        "half precision": (4 * z).bfloat16(),
    }[kind]


@pytest.mark.parametrize("alpha", ALPHAS)
@pytest.mark.parametrize(
    "kind", ["like GPT-2's", "flat", "all tied", "tied in places", "masked", "half precision"]
)
def test_probabilities_loss_and_gradient_match_the_entmax_package(kind, alpha, device):
    given = scores(kind, 6 if device == "cpu" else 96).to(device)  # Few rows would skip the kernel.
    ours, theirs = given.float().clone().requires_grad_(), given.double().requires_grad_()
    targets = torch.arange(len(given), device=device)
    weights = targets % 6 + 1.0
    expected = package.entmax_bisect(theirs, alpha).float()
    torch.testing.assert_close(entmax(given, alpha), expected, atol=1e-6, rtol=1e-4)

    loss, wanted = (
        entmax_loss(ours, targets, alpha),
        package.entmax_bisect_loss(theirs, targets, alpha),
    )
    torch.testing.assert_close(loss, wanted.float(), atol=1e-4, rtol=1e-5)
    (loss @ weights).backward()
    (wanted @ weights.double()).backward()
    torch.testing.assert_close(ours.grad, theirs.grad.float(), atol=1e-5, rtol=1e-4)


def test_minus_infinity_gets_no_mass_and_no_nan(device):
    z = torch.tensor([[1.0, 0.5, -torch.inf]], requires_grad=True, device=device)
    loss = entmax_loss(z, torch.tensor([0], device=device), 2.0)
    loss.backward()
    # Sparsemax by hand: the threshold is 0.25, and the loss is half the squared gap to (1, 0, 0).
    assert entmax(z, 2.0).tolist() == [[0.75, 0.25, 0.0]]
    rounding = 0 if device == "cpu" else 1e-6  # The kernels work in float32.
    found = [loss.item(), *z.grad[0].tolist()]
    assert found == pytest.approx([0.0625, -0.25, 0.25, 0], abs=rounding, rel=0)


def test_alpha_one_is_the_limit_of_entmax():
    z, targets = scores("like GPT-2's"), torch.arange(6)
    torch.testing.assert_close(entmax(z, 1), entmax(z, 1.00001), atol=1e-3, rtol=0)
    torch.testing.assert_close(
        entmax_loss(z, targets, 1), entmax_loss(z, targets, 1.00001), atol=2e-3, rtol=0
    )
