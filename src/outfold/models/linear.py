"""Ridge and logistic regression, on the columns or on their splines."""

import numpy as np
from pydantic import Field
from sklearn.linear_model import LogisticRegression, Ridge

from outfold.models.dataset import Dataset
from outfold.models.design import FittedLinear, fit_design
from outfold.models.learner import BuiltIn


class Linear(BuiltIn):
    alpha: float = Field(1.0, gt=0)
    knots: int = Field(0, ge=0, le=100)

    def fit(self, data: Dataset, seed: int) -> FittedLinear:
        design = fit_design(data.inputs, scaled=True, knots=self.knots)
        matrix, truth = design.transform(data.inputs), data.truth
        if not truth.n_classes:
            ridge = Ridge(alpha=self.alpha, copy_X=False).fit(matrix, truth.target, data.unit_weights)
            return FittedLinear(design, ridge.coef_, np.array(ridge.intercept_))
        # The gradient is a mean over rows, so it is small from the start where one class fills the table.
        tolerance = np.clip((1 - truth.constant().max()) / 100, 1e-5, 1e-3)
        logistic = LogisticRegression(C=1 / self.alpha, solver="newton-cg", tol=tolerance, max_iter=30)
        logistic.fit(matrix.astype(np.float32), truth.target, data.unit_weights)
        # Two classes have one row of coefficients: the first class's score is zero.
        missing = truth.n_classes - len(logistic.coef_)
        coefficients = np.pad(logistic.coef_.T, ((0, 0), (missing, 0)))
        return FittedLinear(design, coefficients, np.pad(logistic.intercept_, (missing, 0)))
