namespace KerasCompat;

public partial class Layer
{
    /// <summary>Transforms images together with their boxes, labels and masks.</summary>
    /// <param name="data">The images and what belongs to them. With boxes, each layer needs its <c>boundingBoxFormat</c>.</param>
    /// <param name="training">False turns random changes off. Left out, an image layer makes them.</param>
    /// <returns>The same parts, transformed alike.</returns>
    /// <exception cref="ArgumentException">The layer is neither an image layer nor a Pipeline of them, or it lacks the boxes' format.</exception>
    /// <example><code>
    /// using Layer flip = Layers.RandomFlip("horizontal", boundingBoxFormat: "xyxy");
    /// LabeledBoxes boxes = new(NDArray.From(new float[,,] { { { 1, 2, 5, 6 } } }), NDArray.Zeros((1, 1)));
    /// LabeledImages flipped = flip.Apply(new LabeledImages(NDArray.Zeros((1, 8, 8, 3)), boxes));
    /// Console.WriteLine(flipped.BoundingBoxes!.Boxes);
    /// </code></example>
    public LabeledImages Apply(LabeledImages data, bool? training = null)
    {
        var (images, boxes, labels, masks) = Py.Call<(Tensor, LabeledBoxes?, Tensor?, Tensor?)>("layer_members.apply_to_images", this, Arguments.Required(data), training);
        return new(images, boxes, labels, masks);
    }

    /// <summary>
    /// Stores the weights of Dense, EinsumDense and Embedding layers in fewer bits, in place and for good. Quantize a model
    /// itself rather than a layer within it, so that the model forgets its compiled steps.
    /// </summary>
    /// <param name="mode"><c>"int8"</c>, <c>"int4"</c>, <c>"float8"</c> or <c>"ternary"</c>.</param>
    /// <param name="filters">For a model, regular expressions: only the layers whose names match one are changed.</param>
    /// <param name="blockSize">For <c>"int4"</c>, how many weights share a scale, or -1 for one scale a channel. Default: 128.</param>
    /// <param name="weightsOnly">Keeps <c>"int8"</c> from quantizing each layer's inputs too, which is more exact.</param>
    /// <returns>The names of the layers that were changed.</returns>
    /// <exception cref="ArgumentException">The mode is unknown or does not take an option, or this is not built yet or is quantized already.</exception>
    /// <exception cref="InvalidOperationException">A layer of this class cannot be quantized so.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(16), Layers.Dense(8, name: "body"), Layers.Dense(1));
    /// model.Quantize("int8", filters: ["body"]);
    /// Console.WriteLine(((Dense)model.GetLayer("body")).Kernel.DType);
    /// </code></example>
    public IReadOnlyList<string> Quantize(string mode, IReadOnlyList<string>? filters = null, int? blockSize = null, bool weightsOnly = false) =>
        Py.CallUnrecorded<string[]>("layer_members.quantize", [this, Arguments.Required(mode), filters, blockSize, weightsOnly]);

    /// <summary>Its name and class, as in a model's summary.</summary>
    /// <returns>Such as <c>head (Dense)</c>.</returns>
    public override string ToString() => IsDisposed ? $"{GetType().Name} (disposed)" : Py.Call<string>("layer_members.label", this);
}
