"""A network with one hidden layer, trained by Adam on a weighted sum of each class's loss."""

from functools import partial
from math import ceil
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from simulator.learning import Plan

Layers = list[tuple[jax.Array, jax.Array]]


def predict(layers: Layers, features: Any) -> jax.Array:
    """The probability of each class, (examples, classes)."""
    (inner, inner_bias), (outer, outer_bias) = layers
    return jax.nn.softmax(jax.nn.relu(features @ inner + inner_bias) @ outer + outer_bias)


def risk(probabilities: Any, weights: Any) -> Any:
    """The mean of Σ weight × loss over the classes. Both arguments are (examples, classes).

    The loss is the absolute error against a class, which is 2 (1 - its predicted probability).
    """
    return (weights * 2 * (1 - probabilities)).sum(axis=1).mean()


def train(features: np.ndarray, weights: np.ndarray, plan: Plan, seed: int) -> Layers:
    """The layers after the last epoch. It is given no test data, and no label but through `weights`."""
    rng = np.random.default_rng(seed)
    layers = [_layer(rng, features.shape[1], plan.hidden), _layer(rng, plan.hidden, weights.shape[1])]
    rates = (plan.learning_rate, plan.decay(weights.shape[1]))
    state, examples = _optimiser(*rates).init(layers), (jnp.asarray(features), jnp.asarray(weights, jnp.float32))
    steps = ceil(len(features) / plan.batch)
    for _ in range(plan.epochs):
        # Equal batches need only one compilation. For that, fewer than `steps` examples sit out each epoch.
        batches = rng.permutation(len(features))[: len(features) // steps * steps].reshape(steps, -1)
        layers, state = jax.block_until_ready(_epoch(layers, state, *examples, batches, rates))
    return layers


def _layer(rng: np.random.Generator, inputs: int, outputs: int) -> tuple[jax.Array, jax.Array]:
    drawn = rng.uniform(-1, 1, (inputs + 1, outputs)).astype(np.float32) / inputs**0.5
    return jnp.asarray(drawn[:-1]), jnp.asarray(drawn[-1])


def _optimiser(learning_rate: float, weight_decay: float) -> optax.GradientTransformation:
    """The decay is added to the gradient, as in Adam and unlike AdamW."""
    return optax.chain(optax.add_decayed_weights(weight_decay), optax.adam(learning_rate))


@partial(jax.jit, static_argnames="rates")
def _epoch(
    layers: Layers, state: Any, features: jax.Array, weights: jax.Array, batches: Any, rates: tuple[float, float]
) -> tuple[Layers, Any]:
    def step(carried: tuple[Layers, Any], rows: jax.Array) -> tuple[tuple[Layers, Any], None]:
        layers, state = carried
        gradient = jax.grad(lambda at: risk(predict(at, features[rows]), weights[rows]))(layers)
        updates, state = _optimiser(*rates).update(gradient, state, layers)
        return (optax.apply_updates(layers, updates), state), None

    return jax.lax.scan(step, (layers, state), batches)[0]
