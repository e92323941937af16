namespace KerasCompat;

/// <summary>Images and what must change with them when an image layer flips, crops or mixes them.</summary>
/// <param name="Images">One image or a batch: (batch, height, width, channels).</param>
/// <param name="BoundingBoxes">The objects in each image.</param>
/// <param name="Labels">Each image's own label: one-hot, for the layers that mix images.</param>
/// <param name="SegmentationMasks">Each pixel's class: (batch, height, width, 1).</param>
public sealed record LabeledImages(Tensor Images, LabeledBoxes? BoundingBoxes = null, Tensor? Labels = null, Tensor? SegmentationMasks = null) : IArgument
{
    object? IArgument.Value => new Dictionary<string, object?>
    {
        ["images"] = Arguments.Required(Images),
        ["bounding_boxes"] = BoundingBoxes,
        ["labels"] = Labels,
        ["segmentation_masks"] = SegmentationMasks,
    }.Where(part => part.Value is not null).ToDictionary();
}

/// <summary>Boxes around objects, and each one's class.</summary>
/// <param name="Boxes">Four numbers for each box, in a format such as <c>"xyxy"</c>: (batch, boxes, 4).</param>
/// <param name="Labels">Each box's class, or -1 for a box that is only padding: (batch, boxes).</param>
public sealed record LabeledBoxes(Tensor Boxes, Tensor Labels) : IArgument
{
    object? IArgument.Value => new Dictionary<string, Tensor> { ["boxes"] = Arguments.Required(Boxes), ["labels"] = Arguments.Required(Labels) };

    internal static LabeledBoxes From(Dictionary<string, Tensor> parts) => new(parts["boxes"], parts["labels"]);
}
