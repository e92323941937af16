// Trains a small convolutional network on images, then saves it, loads it and predicts.
//
//   keras-compat run examples/digits.cs [--data FOLDER_OF_IDX_FILES] [--output FOLDER]
using KerasCompat;

Dictionary<string, string> options = new() { ["--data"] = "", ["--output"] = "output" };
foreach (string[] pair in args.Chunk(2))
{
    if (pair.Length < 2 || !options.ContainsKey(pair[0]))
    {
        Console.Error.WriteLine($"Cannot use \"{pair[0]}\". The options are --data FOLDER and --output FOLDER.");
        return 2;
    }

    options[pair[0]] = pair[1];
}

try
{
    var (train, test) = options["--data"] == "" ? Datasets.LoadDigits() : Datasets.LoadIdxFolder(options["--data"]);
    string folder = Directory.CreateDirectory(options["--output"]).FullName;
    Shape image = train.X.Shape[1..];
    int classes = train.Y.Cast(DType.Int32).ToArray<int>().Max() + 1;

    // A small data set gets more epochs, since each is so short.
    const int batchSize = 64;
    int stepsPerEpoch = Math.Max(1, train.X.Shape[0] * 9 / 10 / batchSize);
    int epochs = Math.Clamp(2000 / stepsPerEpoch, 3, 30);

    Utils.SetRandomSeed(0);
    using var model = new Sequential(
        Layers.Input(image),
        Layers.Rescaling(1 / 255.0),
        Layers.Reshape((image[0], image[1], -1)),
        Layers.Conv2D(16, 3, padding: "same", activation: "relu"),
        Layers.MaxPooling2D(),
        Layers.LayerNormalization(axis: [1, 2, 3]),
        Layers.Conv2D(32, 3, padding: "same", activation: "relu"),
        Layers.MaxPooling2D(),
        Layers.Flatten(),
        Layers.LayerNormalization(),
        Layers.Dropout(0.25),
        Layers.Dense(128, activation: "relu"),
        Layers.Dense(classes));
    model.Compile(
        Optimizers.Adam(Schedules.CosineDecay(2e-3, decaySteps: epochs * stepsPerEpoch)),
        Losses.SparseCategoricalCrossentropy(fromLogits: true),
        metrics: ["accuracy"]);

    // The last tenth of the training images is held out for the curve. The test images play no part yet.
    History history = model.Fit(train.X, train.Y, batchSize: batchSize, epochs: epochs, validationSplit: 0.1);
    history.Plot(Path.Combine(folder, "loss.png"));
    model.Save(Path.Combine(folder, "model.keras"));

    using Model loaded = Model.Load(Path.Combine(folder, "model.keras"));
    Console.WriteLine($"first test labels: {test.Y[..10]}");
    Console.WriteLine($"predicted:         {loaded.Predict(test.X[..10]).ArgMax(axis: 1)}");
    Console.WriteLine($"wrote model.keras and loss.png to {folder}");
    double accuracy = loaded.Evaluate(test.X, test.Y, batchSize: 256, verbose: 0)["accuracy"];
    Console.WriteLine(FormattableString.Invariant($"test accuracy: {accuracy:F4}"));
    return 0;
}
catch (Exception error) when (error is ArgumentException or IOException or UnauthorizedAccessException or KerasException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
