// A transformer reads padded sequences, through a positional embedding and a block that are written in C#.
// It learns whether the first token is greater than the second.
//
//   keras-compat run examples/transformer.cs
using KerasCompat;

const int Rows = 640, Longest = 8, Tokens = 10, Width = 16;
Tensor lengths = Ops.Random.Randint((Rows, 1), 2, Longest + 1, seed: 1);
Tensor tokens = Ops.Where(Ops.Arange(Longest) < lengths, Ops.Random.Randint((Rows, Longest), 1, Tokens, seed: 2), 0);
NDArray x = tokens.ToNDArray(), y = Ops.Cast(tokens[.., 0] > tokens[.., 1], DType.Int32).ToNDArray();

Utils.SetRandomSeed(0);
using var model = new Sequential(
    Layers.Input([null], DType.Int32), new PositionalEmbedding(Tokens, Longest, Width), new Block(Width), Layers.GlobalAveragePooling1D(), Layers.Dense(2));
model.Compile(Optimizers.Adam(3e-3), Losses.SparseCategoricalCrossentropy(fromLogits: true), metrics: ["accuracy"]);
History history = model.Fit(x, y, epochs: 8, validationSplit: 0.2, shuffle: false);

Console.WriteLine(FormattableString.Invariant($"validation loss: {history["val_loss"][^1]:G7}"));
Console.WriteLine($"7 3 5, as it is: {model.Predict(NDArray.From([7, 3, 5], 1, 3))}");
Console.WriteLine($"7 3 5, padded: {model.Predict(NDArray.From([7, 3, 5, 0, 0, 0], 1, 6))}");

sealed class PositionalEmbedding(int tokens, int longest, int width) : Layer
{
    private readonly Layer meanings = Layers.Embedding(tokens, width), places = Layers.Embedding(longest, width);

    public override Tensor? ComputeMask(Tensor input, Tensor? mask) => Ops.NotEqual(input, 0);

    protected override Tensor Call(Tensor input, bool training) => meanings.Apply(input) + places.Apply(Ops.Arange(Ops.Shape(input)[1]));
}

sealed class Block(int width) : Layer
{
    private readonly MultiHeadAttention attention = Layers.MultiHeadAttention(numHeads: 2, keyDim: width / 2);
    private readonly Layer wide = Layers.Dense(2 * width, activation: "gelu"), narrow = Layers.Dense(width);
    private readonly Layer firstNorm = Layers.LayerNormalization(), secondNorm = Layers.LayerNormalization();

    public override Tensor? ComputeMask(Tensor input, Tensor? mask) => mask;

    protected override Tensor Call(Tensor input, bool training)
    {
        Tensor x = firstNorm.Apply(input + attention.Apply(input, input)); // attention finds the mask on its inputs
        return secondNorm.Apply(x + narrow.Apply(wide.Apply(x)));
    }
}
