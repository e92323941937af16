// Trains a 784-200-100-10 perceptron in a hand-written loop, on a chosen device.
//
//   keras-compat run examples/mlp_loop.cs [--data FOLDER_OF_IDX_FILES] [--device CPU:0] [--steps 5000] [--output FOLDER]
using System.Diagnostics;
using System.Globalization;
using KerasCompat;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
Dictionary<string, string> options = new() { ["--data"] = "", ["--device"] = "CPU:0", ["--steps"] = "5000", ["--output"] = "output" };
foreach (string[] pair in args.Chunk(2))
{
    if (pair.Length < 2 || !options.ContainsKey(pair[0]))
    {
        Console.Error.WriteLine($"Cannot use \"{pair[0]}\". The options, each with a value, are {string.Join(", ", options.Keys)}.");
        return 2;
    }

    options[pair[0]] = pair[1];
}

if (!int.TryParse(options["--steps"], out int steps) || steps < 100)
{
    Console.Error.WriteLine($"--steps takes a whole number of at least 100, not \"{options["--steps"]}\".");
    return 2;
}

try
{
    using IDisposable device = Devices.Use(options["--device"]);
    var (train, test) = options["--data"] == "" ? Datasets.LoadDigits() : Datasets.LoadIdxFolder(options["--data"]);
    string plot = Path.Combine(Directory.CreateDirectory(options["--output"]).FullName, "mlp_loop.png");

    Utils.SetRandomSeed(0);
    Regularizer l2 = Regularizers.L2(1e-4);
    using var model = new Sequential(
        Layers.Input(train.X.Shape[1..]),
        Layers.Rescaling(1 / 255.0),
        Layers.Flatten(),
        Layers.Dense(200, activation: "relu", kernelRegularizer: l2),
        Layers.Dense(100, activation: "relu", kernelRegularizer: l2),
        Layers.Dense(train.Y.Cast(DType.Int32).ToArray<int>().Max() + 1, kernelRegularizer: l2));
    Loss crossEntropy = Losses.SparseCategoricalCrossentropy(fromLogits: true);
    Optimizer optimizer = Optimizers.SGD(Schedules.CosineDecay(0.1, decaySteps: steps), momentum: 0.9);
    Metric trainingAccuracy = Metrics.SparseCategoricalAccuracy(), testAccuracy = Metrics.SparseCategoricalAccuracy();

    var trainOn = Graph.Compile((images, labels) =>
    {
        using var tape = new GradientTape();
        Tensor logits = model.Apply(images, training: true);
        Tensor loss = model.GetLosses().Aggregate(crossEntropy.Apply(labels, logits), (sum, penalty) => sum + penalty);
        optimizer.Apply(tape.Gradient(loss, model.TrainableWeights), model.TrainableWeights);
        trainingAccuracy.UpdateState(labels, logits);
        return loss;
    });

    var curves = new Curves();
    var clock = Stopwatch.StartNew();
    foreach (var (step, batch) in Enumerable.Range(1, steps).Zip(ShuffledForever(train.X.Shape[0]).Chunk(256)))
    {
        using var scope = new DisposeScope();
        Tensor loss = trainOn(train.X.Take(batch), train.Y.Take(batch));
        if (step % 10 == 0)
        {
            curves.Add("loss", step, loss.Item<float>());
        }

        if (step % 100 == 0)
        {
            double accuracy = trainingAccuracy.Result().Item<float>(), speed = 100 / clock.Elapsed.TotalSeconds;
            curves.Add("training accuracy", step, accuracy);
            curves.Add("steps a second", step, speed);
            Console.WriteLine($"step {step}: loss {loss.Item<float>():F4}, training accuracy {accuracy:F4}, {speed:F0} steps a second");
            trainingAccuracy.ResetState();
            clock.Restart();
        }

        if (step % 1000 == 0 || step == steps)
        {
            testAccuracy.ResetState();
            testAccuracy.UpdateState(test.Y, model.Predict(test.X, batchSize: 256));
            curves.Add("test accuracy", step, testAccuracy.Result().Item<float>());
            Console.WriteLine($"step {step}: test accuracy {curves["test accuracy"][^1].Y:F4}");
            clock.Restart();
        }
    }

    curves.Plot(plot, ["loss"], ["training accuracy", "test accuracy"], ["steps a second"]);
    Console.WriteLine($"wrote {plot}");
    return 0;
}
catch (Exception error) when (error is ArgumentException or IOException or UnauthorizedAccessException or KerasException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

// Every position once, then again in another order.
static IEnumerable<int> ShuffledForever(int count)
{
    var random = new Random(0);
    int[] order = [.. Enumerable.Range(0, count)];
    while (true)
    {
        random.Shuffle(order);
        foreach (int position in order)
        {
            yield return position;
        }
    }
}
