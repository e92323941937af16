"""RandomCrop as it was until Keras 3.7. Today's leaves an image as it is outside training."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("keras_compat")
class ResizingRandomCrop(keras.layers.RandomCrop):  # type: ignore[misc]
    """Outside training, crops the middle to the target's proportions and resizes it."""

    def call(self, inputs: Any, training: bool = True) -> Any:
        if training:
            return super().call(inputs, training)
        images = tf.cast(self._fitted(inputs), self.compute_dtype)
        return tf.ensure_shape(images, self.compute_output_shape(inputs.shape))

    def _fitted(self, images: Any) -> Any:
        size = self.height, self.width
        return keras.preprocessing.image.smart_resize(images, size, data_format=self.data_format)


@keras.saving.register_keras_serializable("keras_compat")
class CoveringRandomCrop(ResizingRandomCrop):
    """Until Keras 2.6 it first resized the image to cover the target, and then cropped."""

    def _fitted(self, images: Any) -> Any:
        height, width = tf.unstack(tf.shape(images)[-3:-1])
        cover = (
            tf.maximum(self.height, self.width * height // width),
            tf.maximum(self.width, self.height * width // height),
        )
        covering = tf.image.resize(images, cover)
        return tf.image.resize_with_crop_or_pad(covering, self.height, self.width)


@keras.saving.register_keras_serializable("keras_compat")
class CornerRandomCrop(ResizingRandomCrop):
    """Keras 3.6 and 3.7 found that middle, and cut the target's size from its first corner."""

    def _fitted(self, images: Any) -> Any:
        height, width = images.shape[self.height_axis], images.shape[self.width_axis]
        top = (height - max(min(height, width * self.height // self.width), 1)) // 2
        left = (width - max(min(width, height * self.width // self.height), 1)) // 2
        return self.transform_images(images, (top, left), training=True)
