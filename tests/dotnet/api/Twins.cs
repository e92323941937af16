using static Parts;

/// <summary>Programs that write down their numbers. stock_twins.py has the same in Keras alone, and test_parts.py compares them.</summary>
internal static class Twins
{
    public static void Cell()
    {
        Utils.SetRandomSeed(0);
        using Sequential model = new(Layers.Input([null], DType.Int32), Layers.Embedding(5, 3, maskZero: true), Layers.RNN(new MinimalGru(2)));
        model.Compile(Optimizers.SGD(0.5), "mse");
        Fit(nameof(Cell), model, Ops.Random.Randint((8, 4), 0, 5, seed: 1), Ops.Random.Normal((8, 3), seed: 2));
    }

    public static void Optimizer()
    {
        Utils.SetRandomSeed(0);
        using Sequential model = new(Layers.Input(4), Layers.Dense(3, activation: "tanh"), Layers.Dense(2));
        model.Compile(new Lion(new Warmup(4), 0.8, clipnorm: 0.2), new Quantile(0.9));
        Fit(nameof(Optimizer), model, Ops.Random.Normal((8, 4), seed: 1), Ops.Random.Normal((8, 2), seed: 2));
    }

    public static void Wgan()
    {
        Utils.SetRandomSeed(0);
        using PenalizedGan model = new();
        model.Compile();
        Fit(nameof(Wgan), model, Ops.Random.Normal((8, 3, 2), seed: 1), null);
    }

    private static void Fit(string name, Model model, Tensor x, Tensor? y)
    {
        History history = model.Fit(x, y is null ? null : (Data)y, batchSize: 4, epochs: 3, shuffle: false, verbose: 0);
        NDArray[] numbers = [.. history.OrderBy(curve => curve.Key).Select(curve => NDArray.From([.. curve.Value])), .. model.GetWeights()];
        NDArray.SaveArchive($"{name}.npz", numbers.Index().ToDictionary(pair => $"{pair.Index}", pair => pair.Item));
    }

    /// <summary>A Wasserstein GAN whose critic is an LSTM, with a penalty on that critic's gradient.</summary>
    private sealed class PenalizedGan : Model
    {
        private readonly Sequential critic = new(Layers.Input(3, 2), Layers.LSTM(3), Layers.Dense(1));
        private readonly Sequential generator = new(Layers.Input(2), Layers.Dense(6), Layers.Reshape((3, 2)));
        private readonly Optimizer forCritic = Optimizers.SGD(0.05, momentum: 0.5), forGenerator = Optimizers.SGD(0.1);
        private readonly SeedGenerator seeds = Ops.Random.SeedGenerator(3);

        protected override IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch)
        {
            Tensor real = batch.X[0], rows = Ops.Shape(real)[0];
            Tensor noise = Ops.Random.Normal([rows, 2], seed: seeds), share = Ops.Random.Uniform([rows, 1, 1], seed: seeds);
            Tensor fake = generator.Apply(noise), penalty;
            using (GradientTape tape = new())
            {
                penalty = Penalty((share * real) + ((1 - share) * fake));
                Tensor loss = Ops.Mean(critic.Apply(fake) - critic.Apply(real)) + (10 * penalty);
                forCritic.Apply(tape.Gradient(loss, critic.TrainableWeights), critic.TrainableWeights);
            }

            using GradientTape second = new();
            Tensor fooling = -Ops.Mean(critic.Apply(generator.Apply(noise)));
            forGenerator.Apply(second.Gradient(fooling, generator.TrainableWeights), generator.TrainableWeights);
            return new Dictionary<string, Tensor> { ["fooling"] = fooling, ["penalty"] = penalty };
        }

        private Tensor Penalty(Tensor between)
        {
            using GradientTape tape = new();
            tape.Watch(between);
            Tensor slope = tape.Gradient(critic.Apply(between), between);
            return Ops.Mean(Ops.Square(Ops.Sqrt(Ops.Sum(Ops.Square(slope), axis: [1, 2])) - 1));
        }
    }
}
