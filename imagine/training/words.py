"""Fitting the word model."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC
from torch import Tensor

from imagine.config import Config
from imagine.features.words import WordModel


def fit_words(counts: csr_matrix, targets: Tensor, weights: Tensor, config: Config) -> WordModel:
    """`weights` has one for each cell of `targets`."""
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    common = np.flatnonzero(frequency >= 2)
    columns = np.sort(common[np.argsort(-frequency[common], kind="stable")[: config.words.vocabulary]])
    idf = np.log((1 + counts.shape[0]) / (1 + frequency[columns])) + 1
    model = WordModel(torch.from_numpy(columns).int(), torch.from_numpy(idf).float(), torch.empty(0), torch.empty(0))
    weight, bias = fit_svms(model.tfidf(counts), targets, weights, config)
    return replace(model, weight=weight, bias=bias)


def fit_svms(
    features: csr_matrix | np.ndarray, targets: Tensor, weights: Tensor, config: Config
) -> tuple[Tensor, Tensor]:
    """The weights `[features, columns]` and the biases of a linear SVM for each column of `targets`."""
    weight, bias = torch.zeros(features.shape[1], targets.shape[1]), 2 * targets.amax(0) - 1
    features = features.astype(np.float64)
    for column, (target, cell_weights) in enumerate(zip(targets.T, weights.T, strict=True)):
        if len(weight) and target.min() < target.max():
            svm = LinearSVC(C=config.words.regularisation, dual=True, tol=0.05, random_state=config.seed)
            svm.fit(features, target.numpy(), sample_weight=cell_weights.numpy())
            weight[:, column], bias[column] = torch.from_numpy(svm.coef_[0]), svm.intercept_[0]
    return weight, bias
