// Learns how many days late a parcel is, or the last column of your CSV file, then exports the model and serves it.
//
//   keras-compat run examples/tabular.cs [FILE.csv]
using KerasCompat;

using Table table = args is [string csv]
    ? Table.ReadCsv(csv, label: ^1, new() { Missing = Missing.Keep })
    : Table.From(Enumerable.Range(0, 3000).Select(Parcel.MadeUp), label: "DaysLate");
var (train, test) = table.Split(0.8);
int classes = table.Y.Cast(DType.Int32).ToArray<int>().Max() + 1;

Utils.SetRandomSeed(0);
var (inputs, features) = train.Encode(); // inside the model, so a service needs no copy of it
Tensor hidden = Layers.Dense(64, activation: "relu").Apply(features);
using var model = new Model(inputs, Layers.Dense(classes, activation: "softmax", name: "chances").Apply(hidden));
model.Compile(Optimizers.Adam(3e-3), "sparse_categorical_crossentropy", metrics: ["accuracy"]);
model.Fit(train, epochs: 20, validationSplit: 0.15, callbacks: [Callbacks.EarlyStopping(patience: 5, restoreBestWeights: true)]);
Console.WriteLine(FormattableString.Invariant($"test accuracy: {model.Evaluate(test, verbose: 0)["accuracy"]:F4}"));

model.Export("output/tabular.onnx");
using Predictor served = Predictor.Load("output/tabular.onnx"); // with records, call served.PredictRecords(parcels)
Console.WriteLine($"the first test row is of class {test.Y[0].Item<float>()}, and the export says {served.Predict(test)[0].ArgMax()}");

internal sealed record Parcel(double? Kilos, string Carrier, DateTime Sent, int DaysLate)
{
    public static Parcel MadeUp(int number)
    {
        Random random = new(number);
        Parcel it = new(number % 10 == 9 ? null : 30 * random.NextDouble(), number % 3 == 0 ? "Post" : "Courier", new DateTime(2024, 1, 1).AddHours(random.Next(9000)), 0);
        return it with { DaysLate = (it is { Kilos: > 20, Carrier: "Post" } ? 1 : 0) + (it.Sent.DayOfWeek == DayOfWeek.Saturday ? 2 : 0) };
    }
}
