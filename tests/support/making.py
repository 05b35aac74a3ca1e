"""Candidates for tests of the method's arithmetic."""

from stable_aad.core.algorithm import Algorithm, Candidate, Component, Evaluation


def algorithm(**codes):
    return Algorithm(components={name: Component(code=code) for name, code in codes.items()})


def candidate(number, loss, source="measured", code=None):
    design = algorithm(f=code or f"x = {number}")
    return Candidate(
        id=f"A{number}",
        phase=1,
        slot=number,
        level="upper",
        operator="mutation",
        algorithm=design,
        code_hash=design.code_hash,
        source=source,
        evaluated=source == "measured",
        result=Evaluation(fitness=loss),
        loss=loss,
    )
