"""Linear models on hand-made features, for the posts of this playlist."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np


def noisy_cosine():
    """The training points and the test points, each as (x, y)."""
    path = Path(__file__).with_name("noisy-cosine.csv")
    data = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8-sig")
    parts = (data[data["split"] == split] for split in ("train", "test"))
    return [(part["x"].astype(float), part["y"]) for part in parts]


def powers(x, degree):
    return np.column_stack([np.asarray(x, dtype=float) ** power for power in range(1, degree + 1)])


def zscore(columns):
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def with_ones(columns):
    return np.column_stack([np.ones(len(columns)), columns])


@dataclass
class Model:
    """The weights apply to z-scores, so the training mean and deviation are part of the model."""

    mean: np.ndarray
    deviation: np.ndarray
    weights: np.ndarray
    bias: float

    def predict(self, columns):
        return (columns - self.mean) / self.deviation @ self.weights + self.bias

    def rmse(self, columns, y):
        return np.sqrt(np.mean((self.predict(columns) - y) ** 2))


def fit(columns, y, penalty=0.0):
    """Least squares, plus `penalty` times the sum of the squared weights. The bias is not penalised."""
    count = columns.shape[1]
    # The penalty enters as extra rows. The normal equations would square the condition number.
    rows = np.vstack([zscore(columns), np.sqrt(penalty) * np.eye(count)])
    targets = np.concatenate([y - y.mean(), np.zeros(count)])
    weights = np.linalg.lstsq(rows, targets, rcond=None)[0]
    return Model(columns.mean(axis=0), columns.std(axis=0), weights, y.mean())


def training_rmse(columns, y):
    return fit(columns, y).rmse(columns, y)


def polynomial_errors(train, test, degree, penalty=0.0):
    """The RMSE on the training points and on the test points."""
    model = fit(powers(train[0], degree), train[1], penalty)
    return [model.rmse(powers(x, degree), y) for x, y in (train, test)]


def descend(columns, y, alpha, stop, limit=1_000_000):
    """Gradient descent on half the mean squared error, until `stop(rmse=, drop=, slope=)` is true.

    `drop` is the last fall in cost, and `slope` the gradient's size. Returns the number of steps and the RMSE.
    """
    design = with_ones(columns)
    theta, cost = np.zeros(design.shape[1]), np.inf
    for step in range(limit):
        residual = design @ theta - y
        gradient = design.T @ residual / len(y)
        previous, cost = cost, residual @ residual / (2 * len(y))
        if stop(rmse=np.sqrt(2 * cost), drop=previous - cost, slope=np.linalg.norm(gradient)):
            return step, np.sqrt(2 * cost)
        theta -= alpha * gradient
    raise RuntimeError(f"gradient descent did not stop in {limit} steps")


def exact_condition(integers, degree):
    """The condition number of the columns 1, x, ..., x**degree, also where floats could not resolve it.

    The Gram matrix has integer entries, so fractions invert it exactly. The largest singular value of it and of
    its inverse are then safe in floats.
    """
    size = degree + 1
    gram = [[sum(int(x) ** (i + j) for x in integers) for j in range(size)] for i in range(size)]
    rows = [[Fraction(v) for v in (*row, *(i == j for j in range(size)))] for i, row in enumerate(gram)]
    for i in range(size):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    inverse = [row[size:] for row in rows]
    return np.sqrt(np.prod([np.linalg.norm(np.array(matrix, dtype=float), 2) for matrix in (gram, inverse)]))


def show_fit(train, test, degree, penalty=0.0):
    """A polynomial's curve over the points, on axes that stay put, and a table of its errors."""
    import matplotlib.pyplot as plt

    from builder import table

    model = fit(powers(train[0], degree), train[1], penalty)
    grid = np.linspace(0, 19, 115)
    figure, axes = plt.subplots()
    axes.plot(grid, model.predict(powers(grid, degree)), label="Model")
    axes.plot(*train, "o", color="C0", label="Train")
    axes.plot(*test, "s", color="C1", fillstyle="none", label="Test")
    axes.set(xlim=(-0.5, 19.5), ylim=(-2.2, 2.2), xticks=[0, 5, 10, 15], yticks=[-2, -1, 0, 1, 2])
    axes.set(xlabel="x", ylabel="y")
    axes.legend(loc="upper center", ncols=3)
    errors = polynomial_errors(train, test, degree, penalty)
    return figure, table([errors], headers=["Train RMSE", "Test RMSE"], formats=".3f")
