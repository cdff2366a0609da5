"""Which faces the model finds alike."""

import numpy as np

from mien.evaluation.predictions import Predictions, Rows
from mien.images import Floats

_MAP_FACES = 1500  # t-SNE takes seconds for this many, and more would only overlap


def vectors_of(predictions: Predictions) -> Floats:
    """Unit vectors: the embeddings, or for a plain table the probabilities."""
    vectors = (
        predictions.probabilities if predictions.embeddings is None else predictions.embeddings
    )
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def nearest(vector: Floats, among: Floats, count: int) -> Rows:
    # Unlike @, einsum wakes no BLAS threads, which would spin on and halve Grad-CAM's speed.
    return np.argsort(-np.einsum("fc,c->f", among, vector), kind="stable")[:count]


def embedding_map(predictions: Predictions) -> tuple[Rows, Floats]:
    """A seeded sample of the faces, and a place from 0 to 1 for each."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = np.sort(np.random.default_rng(0).permutation(len(predictions))[:_MAP_FACES])
    vectors = vectors_of(predictions[rows])
    if len(rows) < 4 or np.ptp(vectors, axis=0).max() == 0:
        return rows, np.full((len(rows), 2), 0.5)
    vectors = PCA(min(30, *vectors.shape), random_state=0).fit_transform(vectors)
    tsne = TSNE(perplexity=min(30, len(rows) / 3), max_iter=400, random_state=0)
    places = tsne.fit_transform(vectors)
    return rows, (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9)
