import pytest

from neurotape import Head, Layer, Machine, Pathway, Sense, UserError
from neurotape.nvm.machines import register_machine, tape_machine

LAYERS = (Layer("rinp"), Layer("rout"))
PATHWAYS = (Pathway("rout", "rinp"), Pathway("rout", "rout"))


def test_sizes_of_the_action_space():
    assert (register_machine().actions, tape_machine().actions) == (27, 18)
    assert register_machine().without("rinp=rout", "rinp=rtmp").actions == 9


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Machine(LAYERS[:1], ()), "needs a layer named 'rout'"),
        (lambda: Machine(LAYERS, PATHWAYS[:1]), "no gates"),
        (lambda: Machine(LAYERS, PATHWAYS * 2), "twice"),
        (lambda: Machine(LAYERS, (Pathway("rout", "rin"),)), "did you mean 'rinp'"),
        (lambda: Machine(LAYERS, PATHWAYS, (Sense("rinp", "order"),)), "unknown layer"),
        (lambda: Machine(LAYERS, PATHWAYS, heads=(Head("rinp", "rout"),)), "must hold cells"),
        (lambda: Machine((*LAYERS, Layer("m", "adresses")), PATHWAYS), "holds"),
        (lambda: tape_machine().without("m=m+2"), "unknown pathway"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(UserError, match=message):
        make()
