// Trains on the digits with every worker that TF_CONFIG lists, or alone without it. Start the same
// program on each host. After a failure, start them all again: the fit resumes.
//
//   keras-compat run examples/workers.cs [EPOCHS]
using KerasCompat;

if (args.Length > 1 || !int.TryParse(args.FirstOrDefault("20"), out int epochs) || epochs < 1)
{
    Console.Error.WriteLine("The only argument is the number of epochs.");
    return 2;
}

try
{
    Strategy strategy = Strategy.MultiWorkerMirrored();
    Console.WriteLine($"replicas: {strategy.Replicas}, chief: {strategy.IsChief}");
    Utils.SetRandomSeed(0);
    using Model model = strategy.Build(() =>
    {
        var built = new Sequential(
            Layers.Input(8, 8), Layers.Flatten(), Layers.LayerNormalization(), Layers.Dense(64, activation: "tanh"), Layers.Dense(10));
        built.Compile(Optimizers.SGD(0.05, momentum: 0.9), Losses.SparseCategoricalCrossentropy(fromLogits: true), metrics: ["accuracy"]);
        return built;
    });

    // Every worker passes all of the data. The batch size is that of all the workers together.
    var (train, test) = Datasets.LoadDigits();
    await model.FitAsync(train.X, train.Y, batchSize: 128, epochs: epochs, callbacks: [Callbacks.BackupAndRestore("backup")]);
    double accuracy = model.Evaluate(test.X, test.Y, batchSize: 128, verbose: 0)["accuracy"];
    model.Save("digits.keras"); // only the chief writes it
    Console.WriteLine(FormattableString.Invariant($"test accuracy: {accuracy:F4}"));
    return 0;
}
catch (Exception error) when (error is ArgumentException or IOException or UnauthorizedAccessException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}
