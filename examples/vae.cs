// A variational autoencoder learns the digits, with its own steps for training, validation and prediction.
//
//   keras-compat run examples/vae.cs
using KerasCompat;

var (digits, _) = Datasets.LoadDigits();
NDArray x = (Ops.Cast(digits.X.Reshape(-1, 64), DType.Float32) / 255).ToNDArray();

Utils.SetRandomSeed(0);
using var vae = new Vae(latent: 4);
vae.Compile(Optimizers.Adam(3e-3));
History history = vae.Fit(x, batchSize: 64, epochs: 20, validationSplit: 0.2, shuffle: false);
Console.WriteLine(FormattableString.Invariant($"validation loss: {history["val_loss"][^1]:G7}"));

// The last sixteen digits, above what the model makes of them.
NDArray shown = x[^16..], both = Ops.Stack([shown, vae.Predict(shown)]).ToNDArray();
string path = Path.Combine(Directory.CreateDirectory("output").FullName, "vae.png");
Utils.SaveImage(path, both.Reshape(2, 16, 8, 8).Transpose(0, 2, 1, 3).Reshape(16, 128));
Console.WriteLine($"wrote {path}");

sealed class Vae(int latent) : Model
{
    private readonly Sequential encoder = new(Layers.Input(64), Layers.Dense(64, activation: "tanh"), Layers.Dense(2 * latent));
    private readonly Sequential decoder = new(Layers.Input(latent), Layers.Dense(64, activation: "tanh"), Layers.Dense(64));
    private readonly SeedGenerator seeds = Ops.Random.SeedGenerator(1);
    private readonly Metric divergence = Metrics.Mean(name: "divergence");

    protected override IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch)
    {
        using var tape = new GradientTape();
        Tensor loss = NegativeBound(batch.X[0]);
        GetOptimizer().Apply(tape.Gradient(loss, TrainableWeights), TrainableWeights);
        return ComputeMetrics(batch, loss);
    }

    protected override IReadOnlyDictionary<string, Tensor> TestStep(Batch batch) => ComputeMetrics(batch, NegativeBound(batch.X[0]));

    protected override IReadOnlyList<Tensor> PredictStep(Batch batch) => [Ops.Sigmoid(decoder.Apply(encoder.Apply(batch.X[0])[.., ..latent]))];

    private Tensor NegativeBound(Tensor images)
    {
        Tensor code = encoder.Apply(images), mean = code[.., ..latent], logVariance = code[.., latent..];
        Tensor drawn = mean + (Ops.Exp(logVariance / 2) * Ops.Random.Normal(Ops.Shape(mean), seed: seeds));
        Tensor misfit = Ops.Sum(Ops.BinaryCrossentropy(images, decoder.Apply(drawn), fromLogits: true), axis: 1);
        Tensor fromPrior = Ops.Sum(Ops.Square(mean) + Ops.Exp(logVariance) - logVariance - 1, axis: 1) / 2;
        divergence.UpdateState(fromPrior);
        return Ops.Mean(misfit + fromPrior);
    }
}
