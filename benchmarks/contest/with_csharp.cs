// The contestant that trains from C#. It mirrors with_keras.py on the small workloads, and follows protocol.py.
using System.Diagnostics;
using System.Globalization;
using KerasCompat;

const int Vocabulary = 96, ManyEpochs = 1000, FewSteps = 5;
(string measure, string name, int batch) = (args[0], args[1], int.Parse(args[2], CultureInfo.InvariantCulture));
NDArray x = NDArray.Load(Path.Combine(args[3], "x.npy")), y = NDArray.Load(Path.Combine(args[3], "y.npy"));
var rounds = new Rounds();
while (true)
{
    using Model model = Build();
    if (measure == "epochs" && name != "layernorm")
    {
        model.Fit(x, y, batch, ManyEpochs, verbose: 0, callbacks: [rounds]);
    }

    while (measure == "epochs")
    {
        rounds.AwaitTurn();
        model.Predict(x, batch);
        rounds.Answer();
    }

    rounds.AwaitTurn();
    if (measure == "first-step")
    {
        model.Fit(x, y, batch, ManyEpochs, verbose: 0, callbacks: [new OneStep()]);
    }
    else
    {
        model.Fit(x[..(FewSteps * batch)], y[..(FewSteps * batch)], batch, verbose: 0);
    }

    rounds.Answer();
}

Model Build()
{
    Tensor input = name switch
    {
        "mlp" => Layers.Input(784),
        "lstm" => Layers.Input(x.Shape[1], dtype: "int32"),
        "lenet" or "batchnorm" => Layers.Input(28, 28, 1),
        _ => Layers.Input(x.Shape[1], x.Shape[2]),
    };
    Tensor t = input;
    if (name == "transformer")
    {
        t = Layers.LayerNormalization().Apply(t + Layers.MultiHeadAttention(4, 32).Apply(t, t));
        t += Layers.Dense(128).Apply(Layers.Dense(512, activation: "relu").Apply(t));
    }

    Layer[] layers = name switch
    {
        "mlp" => [Layers.Dense(200, activation: "relu"), Layers.Dense(100, activation: "relu"), Layers.Dense(10)],
        "lenet" => [.. LeNetBlock(20), .. LeNetBlock(50), Layers.Flatten(), Layers.Dense(500, activation: "tanh"), Layers.Dense(10)],
        "batchnorm" => [.. NormalizedBlock(32), .. NormalizedBlock(64), Layers.Flatten(), Layers.Dense(10)],
        "lstm" => [Layers.Embedding(Vocabulary, 64), Layers.LSTM(256, returnSequences: true), Layers.Dense(Vocabulary)],
        "transformer" => [Layers.LayerNormalization(), Layers.GlobalAveragePooling1D(), Layers.Dense(10)],
        _ => [Layers.LayerNormalization()],
    };
    var model = new Model(input, layers.Aggregate(t, (value, layer) => layer.Apply(value)));
    model.Compile(
        name is "lstm" or "transformer" ? Optimizers.Adam(1e-4) : Optimizers.SGD(0.01, momentum: 0.9),
        Losses.SparseCategoricalCrossentropy(fromLogits: true));
    return model;
}

static Layer[] LeNetBlock(int filters) => [Layers.Conv2D(filters, 5, activation: "tanh"), Layers.MaxPooling2D()];

static Layer[] NormalizedBlock(int filters) =>
    [Layers.Conv2D(filters, 3, padding: "same"), Layers.BatchNormalization(), Layers.ReLU(), Layers.MaxPooling2D()];

internal sealed class Rounds : Callback
{
    private long started;

    public void AwaitTurn()
    {
        if (Console.ReadLine() is null)
        {
            Environment.Exit(0);
        }

        started = Stopwatch.GetTimestamp();
    }

    public void Answer() => Console.WriteLine(FormattableString.Invariant($"seconds: {Stopwatch.GetElapsedTime(started).TotalSeconds}"));

    public override void OnEpochBegin(int epoch, Logs logs) => AwaitTurn();

    public override void OnEpochEnd(int epoch, Logs logs) => Answer();
}

internal sealed class OneStep : Callback
{
    public override void OnTrainBatchEnd(int batch, Logs logs) => Model.StopTraining = true;
}
