from neurotape.metrics import shown


def test_a_tiny_return_is_not_shown_as_zero():
    assert list(map(shown, [0.0, -6e-6, 0.25, 1e4])) == ["0.000", "-6.00e-06", "0.250", "10000.000"]
