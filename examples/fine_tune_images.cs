// Fine-tunes a pretrained image model on a folder, and serves the export. The first run downloads 45 MB.
//
//   keras-compat run examples/fine_tune_images.cs FOLDER [MODEL]
//
// FOLDER has a subfolder of images for each class.
using KerasCompat;

if (args.Length is not (1 or 2))
{
    Console.Error.WriteLine("Usage: fine_tune_images.cs FOLDER [MODEL]");
    return 2;
}

using Dataset images = Dataset.FromImageFolder(args[0], imageSize: (224, 224));
var (train, test) = images.Split(0.8);

Utils.SetRandomSeed(0);
using Model model = Pretrained.Load(args.ElementAtOrDefault(1) ?? "timm/resnet18.a1_in1k", classNames: images.ClassNames);
Train("frozen", learningRate: 1e-3, epochs: 5); // only the new head learns
Pretrained.Unfreeze(model);
Train("tuned", learningRate: 2e-5, epochs: 2);

model.Export("output/images.onnx");
using Predictor served = Predictor.Load("output/images.onnx"); // it resizes and normalizes, with no Python
DatasetItem first = test.Batch(1).First();
Classification best = served.Classify(first.X)[0];
Console.WriteLine($"the first test image is of {images.ClassNames[first.Y.Item<int>()]}, and the export says {best.Name}");
return 0;

void Train(string stage, double learningRate, int epochs)
{
    model.Compile(Optimizers.Adam(learningRate), Losses.SparseCategoricalCrossentropy(fromLogits: true), metrics: ["accuracy"]);
    model.Fit(train.Shuffle().Batch(16), epochs: epochs);
    Console.WriteLine(FormattableString.Invariant($"{stage} test accuracy: {model.Evaluate(test.Batch(16), verbose: 0)["accuracy"]:F4}"));
}
