internal static class BoxCases
{
    /// <summary>An augmentation pipeline with boxes. test_api.py runs it, and compares it with the same program in stock Keras.</summary>
    public static void Augment()
    {
        IReadOnlyDictionary<string, NDArray> given = NDArray.LoadArchive("boxes.npz");
        static Layer Augmenter() => Layers.Pipeline(
        [
            Layers.RandomFlip("horizontal", seed: 1, boundingBoxFormat: "xyxy"),
            Layers.RandomRotation(0.05, seed: 2, boundingBoxFormat: "xyxy"),
            Layers.RandomBrightness(0.2, seed: 3, boundingBoxFormat: "xyxy"),
            Layers.Resizing(8, 12, boundingBoxFormat: "xyxy"),
            Layers.MaxNumBoundingBoxes(3, boundingBoxFormat: "xyxy"),
        ]);

        LabeledImages once = Augmenter().Apply(new LabeledImages(given["images"], new(given["boxes"], given["classes"]), SegmentationMasks: given["masks"]));

        Layer augment = Augmenter();
        using Dataset batches = Dataset.From(given["images"], given["boxes"]).Batch(4).Map((images, boxes) =>
        {
            LabeledImages changed = augment.Apply(new LabeledImages(images, new(boxes, Ops.ZerosLike(boxes[Slice.Ellipsis, 0]))));
            Tensor first = changed.BoundingBoxes!.Boxes[.., 0];
            return (changed.Images / 255, Utils.BoundingBoxes.ConvertFormat(first, "xyxy", "rel_xywh", height: 8, width: 12));
        });
        using var finder = new Sequential(Layers.Input(8, 12, 3), Layers.Flatten(), Layers.Dense(4, kernelInitializer: "zeros"));
        finder.Compile(Optimizers.SGD(0.002), "mse");
        History history = finder.Fit(batches, epochs: 1, verbose: 0);

        NDArray.SaveArchive("augmented.npz", new Dictionary<string, NDArray>
        {
            ["images"] = once.Images.ToNDArray(),
            ["boxes"] = once.BoundingBoxes!.Boxes.ToNDArray(),
            ["classes"] = once.BoundingBoxes.Labels.ToNDArray(),
            ["masks"] = once.SegmentationMasks!.ToNDArray(),
            ["loss"] = NDArray.From([.. history["loss"]]),
            ["kernel"] = finder.GetLayers().OfType<Dense>().Single().Kernel.ToNDArray(),
        });
    }

    [Case]
    public static void BoxesFlipWithTheirImageOrAskForTheirFormat()
    {
        NDArray images = NDArray.Zeros((16, 4, 10, 1)), boxes = NDArray.Zeros((16, 1, 4));
        images[.., .., 1].Fill(1);
        boxes[..] = Vector(1, 0, 2, 4);
        LabeledImages data = new(images, new(boxes, NDArray.Zeros((16, 1))));
        Layer flip = Layers.RandomFlip("horizontal", seed: 1, boundingBoxFormat: "xyxy");
        LabeledImages flipped = flip.Apply(data);
        NDArray columns = Ops.Argmax(flipped.Images[.., 0, .., 0], axis: 1).ToNDArray();
        Same(columns.ToArray<int>().Distinct().Order(), [1, 8]);
        Close(flipped.BoundingBoxes!.Boxes[.., 0, 0].ToNDArray(), columns, 1e-5);
        Close(flip.Apply(data, training: false).BoundingBoxes!.Boxes.ToNDArray(), boxes);
        using var stack = new Sequential(Layers.RandomFlip("horizontal", seed: 1, boundingBoxFormat: "xyxy"));
        Close(stack.Apply(data, training: true).BoundingBoxes!.Boxes[.., 0, 0].ToNDArray(), columns, 1e-5);
        Throws<ArgumentException>(() => Layers.RandomFlip().Apply(data), "bounding_box_format");
        Throws<ArgumentException>(() => Layers.CutMix(boundingBoxFormat: "xyxy").Apply(data), "CutMix", "cannot transform");
        Throws<ArgumentException>(() => Layers.Dense(1).Apply(data), "Dense", "image");
    }
}
