// Trains LeNet through an Executor: bind, forward, backward and update.
//
//   keras-compat run examples/lenet_executor.cs [--data FOLDER_OF_IDX_FILES] [--epochs 4] [--fold 0] [--output FOLDER]
using System.Globalization;
using KerasCompat;

const int Folds = 10, BatchSize = 64;
CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
Dictionary<string, string> options = new() { ["--data"] = "", ["--epochs"] = "4", ["--fold"] = "0", ["--output"] = "output" };
foreach (string[] pair in args.Chunk(2))
{
    if (pair.Length < 2 || !options.ContainsKey(pair[0]))
    {
        Console.Error.WriteLine($"Cannot use \"{pair[0]}\". The options, each with a value, are {string.Join(", ", options.Keys)}.");
        return 2;
    }

    options[pair[0]] = pair[1];
}

if (!int.TryParse(options["--epochs"], out int epochs) || epochs < 1 || !int.TryParse(options["--fold"], out int fold) || fold is < 0 or >= Folds)
{
    Console.Error.WriteLine($"--epochs takes a whole number from 1, and --fold one from 0 to {Folds - 1}.");
    return 2;
}

try
{
    var (train, test) = options["--data"] == "" ? Datasets.LoadDigits() : Datasets.LoadIdxFolder(options["--data"]);
    ArgumentOutOfRangeException.ThrowIfLessThan(train.X.Shape[0], Folds, "the number of training images");
    string plot = Path.Combine(Directory.CreateDirectory(options["--output"]).FullName, "lenet_executor.png");
    Shape image = train.X.Shape[1..];

    // Every tenth training image is held out. The test images play no part until the end.
    ILookup<bool, int> heldOut = Enumerable.Range(0, train.X.Shape[0]).ToLookup(position => position % Folds == fold);
    int[] training = [.. heldOut[false]], validation = [.. heldOut[true]];

    Utils.SetRandomSeed(0);
    string padding = Math.Min(image[0], image[1]) < 16 ? "same" : "valid"; // or nothing is left of a small image
    using var model = new Sequential(
        Layers.Input(image),
        Layers.Rescaling(2 / 255.0, offset: -1),
        Layers.Reshape((image[0], image[1], -1)),
        Layers.Conv2D(20, 5, padding: padding, activation: "tanh"),
        Layers.MaxPooling2D(),
        Layers.Conv2D(50, 5, padding: padding, activation: "tanh"),
        Layers.MaxPooling2D(),
        Layers.Flatten(),
        Layers.Dense(500, activation: "tanh"),
        Layers.Dense(train.Y.Cast(DType.Int32).ToArray<int>().Max() + 1));
    using Executor executor = model.Bind([[null, .. image]], Losses.SparseCategoricalCrossentropy(fromLogits: true));
    Schedule rate = Schedules.CosineDecay(0.05, decaySteps: epochs * training.Chunk(BatchSize).Count());
    Optimizer optimizer = Optimizers.SGD(rate, momentum: 0.9, weightDecay: 1e-4, clipvalue: 10);

    var curves = new Curves("epoch");
    var random = new Random(0);
    for (int epoch = 1; epoch <= epochs; epoch++)
    {
        random.Shuffle(training);
        double loss = 0;
        foreach (int[] batch in training.Chunk(BatchSize))
        {
            executor.Forward(train.X.Take(batch), train.Y.Take(batch));
            executor.Backward();
            executor.Update(optimizer);
            loss += executor.LastLoss * batch.Length / training.Length;
            if (optimizer.Iterations % 200 == 0)
            {
                Console.WriteLine($"  step {optimizer.Iterations}: loss {executor.LastLoss:F4}");
            }
        }

        double accuracy = Accuracy(train.X.Take(validation), train.Y.Take(validation));
        curves.Add("training loss", epoch, loss);
        curves.Add("validation accuracy", epoch, accuracy);
        curves.Add("learning rate", epoch, optimizer.LearningRate);
        Console.WriteLine($"epoch {epoch}: loss {loss:F4}, validation accuracy {accuracy:F4}, learning rate {optimizer.LearningRate:F4}");
    }

    curves.Plot(plot);
    Console.WriteLine($"wrote {plot}");
    Console.WriteLine($"test accuracy {Accuracy(test.X, test.Y):F4}");
    return 0;

    double Accuracy(NDArray images, NDArray labels)
    {
        using Metric accuracy = Metrics.SparseCategoricalAccuracy();
        foreach (int[] batch in Enumerable.Range(0, images.Shape[0]).Chunk(500))
        {
            accuracy.UpdateState(labels.Take(batch), executor.Forward(images.Take(batch), training: false)[0]);
        }

        return accuracy.Result().Item<float>();
    }
}
catch (Exception error) when (error is ArgumentException or IOException or UnauthorizedAccessException or KerasException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
