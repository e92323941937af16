"""One file for each family of models. The table's keys are `model_type` in config.json."""

from keras_compat._pretrained.families import bert, dinov2, distilbert, mpnet, resnet, roberta, vit
from keras_compat._pretrained.family import ImageFamily, TextFamily

FAMILIES: dict[str, TextFamily | ImageFamily] = {
    "bert": bert.FAMILY,
    "distilbert": distilbert.FAMILY,
    "roberta": roberta.FAMILY,
    "xlm-roberta": roberta.FAMILY,
    "mpnet": mpnet.FAMILY,
    "resnet": resnet.FAMILY,
    "vit": vit.FAMILY,
    "dinov2": dinov2.FAMILY,
}
