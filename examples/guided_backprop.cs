// Guided backpropagation: which pixels speak for the digit that a network sees?
//
//   keras-compat run examples/guided_backprop.cs [PICTURE.png]
using KerasCompat;

string path = args is [string given] ? given : "output/saliency.png";
var (train, test) = Datasets.LoadDigits();

Utils.SetRandomSeed(0);
using var model = new Sequential(
    Layers.Input((16, 16, 1)),
    Layers.Conv2D(16, 3, activation: "relu"),
    Layers.Conv2D(16, 3, strides: 2, activation: "relu"),
    Layers.Flatten(),
    Layers.Dense(10));
model.Compile("adam", Losses.SparseCategoricalCrossentropy(fromLogits: true), metrics: ["accuracy"]);
model.Fit(Prepare(train.X), train.Y, epochs: 5, verbose: 2);

Tensor images = Prepare(test.X[..10]);
Tensor plain = Saliency();
Tensor guided;
using (Gradients.Override("Relu", Guided))
{
    guided = Saliency();
}

// Three rows: the digits, their plain gradients, and their guided ones.
Tensor sheet = Ops.Concatenate([Row(images), Row(plain), Row(guided)]);
Directory.CreateDirectory(Path.GetDirectoryName(Path.GetFullPath(path))!);
Utils.SaveImage(path, Ops.Image.Resize(sheet, (48 * 6, 160 * 6), interpolation: "nearest").ToNDArray());
Console.WriteLine($"wrote {path}");

// A gradient passes only where the unit was active, as usual, and only if it is positive.
static IReadOnlyList<Tensor?> Guided(Operation op, IReadOnlyList<Tensor> grads) =>
    [Ops.Where(op.Outputs[0] > 0, Ops.Relu(grads[0]), 0.0)];

Tensor Saliency()
{
    using var tape = new GradientTape();
    tape.Watch(images);
    return tape.Gradient(Ops.Max(model.Apply(images), axis: 1), images);
}

static Tensor Prepare(NDArray digits) => Ops.Image.Resize(Ops.ExpandDims(digits.Cast("float32"), -1) / 255, (16, 16));

static Tensor Row(Tensor maps)
{
    Tensor evidence = Ops.Relu(maps);
    return Ops.Concatenate(Ops.Unstack(Ops.DivideNoNan(evidence, Ops.Max(evidence, axis: [1, 2], keepdims: true))), axis: 1);
}
