/// <summary>What each release wrote, with tests/fixtures/write.cs, still opens whole.</summary>
internal static class ReleasedFileCases
{
    [Case]
    public static void ModelsAndExportsOpenAndTrainOn()
    {
        string[] releases = Directory.GetDirectories(Environment.GetEnvironmentVariable("FIXTURES")!, "release-*");
        That(releases.Length > 0);
        CustomObjects known = new() { { nameof(Affine), config => new Affine((int)config["units"]!) } };
        foreach (string folder in releases)
        {
            IReadOnlyDictionary<string, NDArray> expected = NDArray.LoadArchive(Path.Combine(folder, "expected.npz"));
            foreach (string name in (string[])["oneblob", "csharp_layer"])
            {
                using Model model = Model.Load(Path.Combine(folder, $"{name}.keras"), known);
                Close(model.Predict(expected["x"]), expected[name], 1e-5);
                model.Fit(expected["x"], expected["y"], batchSize: 4, shuffle: false, verbose: 0);
                Close(model.Predict(expected["x"]), expected[$"{name}_after_an_epoch"], 1e-5);
            }

            using Predictor served = Predictor.Load(Path.Combine(folder, "export"));
            Close(served.PredictAll(new Dictionary<string, NDArray> { ["point"] = expected["x"] })["value"], expected["oneblob"], 1e-5);
        }
    }

    private sealed class Affine(int units) : Layer
    {
        private Variable? kernel;

        protected override void Build(Shape inputShape) => kernel = AddWeight((inputShape[^1], units));

        protected override Tensor Call(Tensor input, bool training) => Ops.Matmul(input, kernel!);
    }
}
