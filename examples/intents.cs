// Trains a text classifier on a pretrained model, exports it, and scores the export. The first run downloads 90 MB.
//
//   keras-compat run examples/intents.cs TRAIN.csv TEST.csv [TEXTS_PER_CLASS | tune]
//
// Each file has a header, a column named "text", and the class in its last column, as Banking77's do.
using KerasCompat;

bool tunes = args is [_, _, "tune"];
int perClass = int.MaxValue;
if (!tunes && args.Length != 2 && !(args.Length == 3 && int.TryParse(args[2], out perClass) && perClass > 0))
{
    Console.Error.WriteLine("Usage: intents.cs TRAIN.csv TEST.csv [TEXTS_PER_CLASS | tune]");
    return 2;
}

using Table train = Table.ReadCsv(args[0], label: ^1, new() { Text = "text" });
using Table test = Table.ReadCsv(args[1], label: ^1, new() { Text = "text", ClassNames = train.ClassNames });
int[] rows = [.. train.Y.ToArray<int>().Index().GroupBy(row => row.Item, row => row.Index).SelectMany(group => group.Take(perClass))];
NDArray texts = train["text"].Take(rows), labels = train.Y.Take(rows);

Utils.SetRandomSeed(0);
using Model intents = Pretrained.Load("sentence-transformers/all-MiniLM-L6-v2", classNames: train.ClassNames);
intents.Compile("adam", Losses.SparseCategoricalCrossentropy(fromLogits: true));
intents.Fit(texts, labels, epochs: tunes ? 3 : 20); // a head that fits too well leaves the body nothing to learn
ExportAndScore("frozen");

if (tunes)
{
    Pretrained.Unfreeze(intents);
    int steps = (int)Math.Ceiling(rows.Length / 32.0);
    Schedule rate = Schedules.CosineDecay(0, decaySteps: steps - (steps / 10), warmupTarget: 1e-4, warmupSteps: steps / 10);
    intents.Compile(Optimizers.Adam(rate), Losses.SparseCategoricalCrossentropy(fromLogits: true));
    intents.Fit(texts, labels, epochs: 1);
    ExportAndScore("tuned");
}

return 0;

void ExportAndScore(string stage)
{
    intents.Export("output/intents.onnx");
    using Predictor served = Predictor.Load("output/intents.onnx"); // this needs no Python and no TensorFlow
    double accuracy = served.Classify(test["text"]).Zip(test.Y.ToArray<int>(), (best, label) => best.Index == label ? 1 : 0).Average();
    Console.WriteLine($"{stage} test accuracy: {accuracy:F4}");
}
