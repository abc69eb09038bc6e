"""Ridge and logistic regression, on the columns or on their splines."""

import numpy as np
from pydantic import Field
from sklearn.linear_model import LogisticRegression, Ridge

from outfold.models.dataset import Dataset
from outfold.models.design import FittedLinear, fit_design
from outfold.models.learner import BuiltIn

# Past this many coefficients a Newton step costs more than the iterations it saves.
_NEWTON_COEFFICIENTS = 400


class Linear(BuiltIn):
    alpha: float = Field(1.0, gt=0)
    knots: int = Field(0, ge=0, le=100)

    def fit(self, data: Dataset, seed: int) -> FittedLinear:
        design = fit_design(data.inputs, scaled=True, knots=self.knots)
        matrix, truth = design.transform(data.inputs), data.truth
        if not truth.n_classes:
            ridge = Ridge(alpha=self.alpha, copy_X=False).fit(matrix, truth.target, data.unit_weights)
            return FittedLinear(design, ridge.coef_, np.array(ridge.intercept_))
        small = design.width * (truth.n_classes if truth.n_classes > 2 else 1) <= _NEWTON_COEFFICIENTS
        logistic = LogisticRegression(
            C=1 / self.alpha, solver="newton-cholesky" if small else "lbfgs", tol=3e-4, max_iter=200
        ).fit(matrix, truth.target, data.unit_weights)
        # Two classes have one row of coefficients: the first class's score is zero.
        missing = truth.n_classes - len(logistic.coef_)
        coefficients = np.pad(logistic.coef_.T, ((0, 0), (missing, 0)))
        return FittedLinear(design, coefficients, np.pad(logistic.intercept_, (missing, 0)))
