"""Refusals of convex games that a learner cannot play."""

import math

import olsim


def loss_of(game: olsim.ConvexGame) -> str | None:
    return getattr(game.loss, "kind", None)


def need_loss(kind: str, game: olsim.ConvexGame, loss: str) -> None:
    if loss_of(game) != loss:
        raise olsim.InputError(f"'{kind}' plays only the loss '{loss}'. Set loss = \"{loss}\".")


def need_labels(kind: str, game: olsim.ConvexGame) -> None:
    if game.loss.targets != "binary":
        raise olsim.InputError(f"'{kind}' needs labels. Use the loss 'hinge' or 'logistic'.")


def need_space(kind: str, game: olsim.ConvexGame) -> None:
    if math.isfinite(game.domain.radius) or game.domain.constraints() != {}:
        raise olsim.InputError(
            f"'{kind}' plays on all of space. Use the convex game, without a 'domain'."
        )


def need_simplex(kind: str, game: olsim.ConvexGame) -> None:
    if not game.on_simplex:
        raise olsim.InputError(
            f"'{kind}' plays only on the simplex. Set domain = {{ kind = \"simplex\" }}."
        )
