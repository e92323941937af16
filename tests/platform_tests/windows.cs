// What test_windows.py runs under Wine. Each line that it prints is a name and an answer.
using KerasCompat;

NDArray x = NDArray.From([-2f, -1f, 1f, 2f], 4, 1);
if (args is ["train"])
{
    using Sequential model = new(Layers.Input(1), Layers.Dense(1));
    model.Compile("sgd", "mse");
    model.Fit(x, x, epochs: 300, verbose: 0);
    model.Save("line.keras");
    using Model loaded = Model.Load("line.keras");
    Show("loaded", loaded.Predict(x));
    loaded.Export("line.onnx");
    loaded.Export("line");
    loaded.Export("line"); // over the first
    using Predictor snapshot = loaded.ToPredictor(new() { Engine = "tensorflow" });
    Show("snapshot", snapshot.Predict(x));
}
else if (args is ["moods.onnx", .. string[] texts])
{
    using Predictor served = Predictor.Load(args[0]);
    Console.WriteLine($"moods {string.Join(' ', served.Classify(texts).Select(best => best.Name))}");
}
else
{
    using Predictor served = Predictor.Load(args[0]);
    Show(served.Engine, served.Predict(x));
    Console.WriteLine($"python {KerasRuntime.IsStarted}");
}

static void Show(string name, NDArray answers) => Console.WriteLine($"{name} {answers[3].Item<float>():F1}");
