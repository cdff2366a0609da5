"""An appearance model, as used before deep learning: a face is a shape and a texture.

Points are complex numbers, x + iy, so turning and scaling a shape is one multiplication.
"""

from collections.abc import Sequence
from importlib import metadata

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.spatial import Delaunay
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from mien import MienError
from mien.images import Floats, Pixels
from mien.training.splits import Mask

Shapes = NDArray[np.complexfloating]  # (faces, landmarks)

_LANDMARK_MODEL = "face_recognition_models/models/shape_predictor_68_face_landmarks.dat"
_TEXTURE_SIDE = 64
_VARIANCE_KEPT = 0.95


def find_landmarks(greys: Sequence[Pixels]) -> Shapes:
    """dlib's 68 points on each cropped face."""
    try:
        import dlib

        # By path, because importing that package needs pkg_resources, which setuptools dropped.
        model = metadata.distribution("face-recognition-models").locate_file(_LANDMARK_MODEL)
    except ImportError:
        raise MienError(
            "The appearance model needs landmarks: pip install dlib face-recognition-models"
        ) from None
    detect, locate = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(model))
    shapes = []
    for grey in greys:
        # The points were learnt inside this detector's boxes, so use one where there is one.
        box = next(iter(detect(grey)), dlib.rectangle(0, 0, grey.shape[1], grey.shape[0]))
        shapes.append([complex(point.x, point.y) for point in locate(grey, box).parts()])
    return np.array(shapes)


def normalised(shapes: Shapes, upright: Shapes) -> Shapes:
    """Procrustes: take away each shape's place and size, and turn it to match `upright`."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    turns = np.exp(1j * np.angle(centred.conj() @ upright))
    return centred * (turns / np.linalg.norm(centred, axis=1))[:, None]


def pixel_mixes(shape: Shapes) -> Floats:
    """(pixels, landmarks): each pixel inside `shape` as a mix of its triangle's three corners."""
    points = np.column_stack([shape.real, shape.imag])
    across, down = np.linspace(points.min(axis=0), points.max(axis=0), _TEXTURE_SIDE).T
    pixels = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
    mesh = Delaunay(points)
    triangles = mesh.find_simplex(pixels)
    pixels, triangles = pixels[triangles >= 0], triangles[triangles >= 0]
    transforms = mesh.transform[triangles]
    two = np.einsum("pij,pj->pi", transforms[:, :2], pixels - transforms[:, 2])
    mixes = np.zeros((len(pixels), len(points)))
    np.put_along_axis(mixes, mesh.simplices[triangles], np.c_[two, 1 - two.sum(axis=1)], axis=1)
    return mixes


def textures(greys: Sequence[Pixels], shapes: Shapes, mean_shape: Shapes) -> Floats:
    """Each face pulled into the mean shape, with its brightness and contrast evened out."""
    places = shapes @ pixel_mixes(mean_shape).T  # (faces, pixels)
    found = np.array(
        [
            map_coordinates(grey, [place.imag, place.real], float, order=1, mode="nearest")
            for grey, place in zip(greys, places, strict=True)
        ]
    )
    return (found - found.mean(axis=1, keepdims=True)) / found.std(axis=1, keepdims=True).clip(1)


def components(values: Floats, is_train: Mask) -> Floats:
    """Scaled to a total variance of 1, so that shape and texture weigh the same."""
    pca = PCA(_VARIANCE_KEPT).fit(values[is_train])
    return pca.transform(values) / np.sqrt(pca.explained_variance_.sum())


def features(greys: Sequence[Pixels], shapes: Shapes, is_train: Mask) -> Floats:
    """The mean shape and the components come from the training faces alone."""
    poseless = normalised(shapes, shapes[is_train].mean(axis=0))
    shape = np.hstack([poseless.real, poseless.imag])
    texture = textures(greys, shapes, poseless[is_train].mean(axis=0))
    return np.hstack([components(shape, is_train), components(texture, is_train)])


def classify(train: Floats, labels: NDArray[np.intp], test: Floats) -> Floats:
    """Probabilities from an SVM per class; kernel and C are chosen within the training faces."""
    choices = {"estimator__kernel": ["linear", "rbf"], "estimator__C": [0.3, 1, 3, 10, 30]}
    search = GridSearchCV(OneVsRestClassifier(SVC(class_weight="balanced")), choices, cv=3)
    return softmax(search.fit(train, labels).decision_function(test), axis=1)
