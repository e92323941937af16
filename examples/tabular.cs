// Learns a CSV file's last column from its other, numeric ones, then exports the model and serves it.
//
//   keras-compat run examples/tabular.cs [FILE.csv]
//   keras-compat run examples/service.cs output/tabular
using KerasCompat;

string output = Directory.CreateDirectory("output").FullName;
try
{
    using Table table = Table.ReadCsv(args.Length > 0 ? args[0] : DigitsAsCsv(), label: ^1);
    var (train, test) = table.Split(0.8);
    int classes = table.Y.Cast(DType.Int32).ToArray<int>().Max() + 1;

    Utils.SetRandomSeed(0);
    Normalization scale = Layers.Normalization(); // inside the model, so the service needs no copy of it
    scale.Adapt(train.X);
    using var model = new Sequential(
        Layers.Input(table.FeatureNames.Count, name: "row"),
        scale,
        Layers.Dense(64, activation: "relu"),
        Layers.Dropout(0.2),
        Layers.Dense(classes, activation: "softmax", name: "chances"));
    model.Compile(Optimizers.Adam(3e-3), "sparse_categorical_crossentropy", metrics: ["accuracy"]);
    History history = model.Fit(train.X, train.Y, epochs: 100, validationSplit: 0.15,
        callbacks: [Callbacks.EarlyStopping(patience: 5, restoreBestWeights: true)]);
    history.Plot(Path.Combine(output, "tabular.png"));
    Console.WriteLine(FormattableString.Invariant($"test accuracy: {model.Evaluate(test.X, test.Y, verbose: 0)["accuracy"]:F4}"));

    model.Export(Path.Combine(output, "tabular"));
    using Predictor served = Predictor.Load(Path.Combine(output, "tabular"));
    Console.WriteLine($"the first test row is of class {test.Y[0].Item<float>()}, and the export says {served.Predict(test.X[..1]).ArgMax()}");
    return 0;
}
catch (Exception error) when (error is ArgumentException or InvalidOperationException or IOException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

string DigitsAsCsv()
{
    var (digits, _) = Datasets.LoadDigits();
    string path = Path.Combine(output, "digits.csv");
    File.WriteAllLines(path, Enumerable.Range(0, digits.X.Shape[0]).Select(row => $"{string.Join(',', digits.X[row].ToArray<byte>())},{digits.Y[row]}"));
    return path;
}
