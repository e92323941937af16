internal static class SwapCases
{
    private const string Body = """{"instances": [{"input_layer": [1, 10]}]}""";

    [Case]
    public static async Task SwapsUnderLoadWithNoFailedOrMixedAnswer()
    {
        string path = Placed("double.onnx");
        await using Service service = await Service.Start(path);
        using CancellationTokenSource done = new();
        Task[] clients = [.. Enumerable.Range(0, 4).Select(_ => Task.Run(async () =>
        {
            while (!done.IsCancellationRequested)
            {
                (int Status, string Body) answer = await service.Send(Body);
                That(answer == (200, Times(2)) || answer == (200, Times(3)), $"{answer} is one model's");
                float[] spanned = new float[2];
                service.Predictor.Predict<float, float>([1, 10], spanned);
                That(spanned is [2, 20] or [3, 30]);
            }
        }))];
        for (int swap = 1; swap <= 6; swap++)
        {
            await Loads(service, () => Replace(path, swap % 2 == 1 ? "triple.onnx" : "double.onnx"));
            await service.Answers(Body, Times(2 + (swap % 2)));
        }

        await done.CancelAsync();
        await Task.WhenAll(clients);
        await service.Answers(Body, Times(2), "/v1/models/m/versions/7:predict");
        await service.Refuses(Body, 404, "version 7, not 1", "/v1/models/m/versions/1:predict");
    }

    [Case]
    public static async Task ABadFileLeavesTheOldModelServingAndIsLogged()
    {
        string path = Placed("double.onnx");
        byte[] whole = File.ReadAllBytes(Service.Written("triple.onnx"));
        await using Service service = await Service.Start(path);
        (Action Change, string Cause)[] faults =
        [
            (() => File.WriteAllBytes(path, whole[..(whole.Length / 2)]), "truncated"),
            (() => Replace(path, "wider.onnx"), "(None, 3)"),
            (() => Replace(path, "renamed.onnx"), "other: float32"),
            (() => Replace(path, "one_row.onnx"), "(1, 2)"),
            (() => Replace(path, "classes.onnx"), "class names"),
            (() => Replace(path, "diverged.onnx"), "NaN"),
            (() => File.WriteAllBytes(path, []), "empty"),
            (() => File.Delete(path), "no file"),
        ];
        foreach ((Action change, string cause) in faults)
        {
            change();
            await Service.Until(() => service.Logged.Any(line => line.StartsWith("Error", StringComparison.Ordinal) && line.Contains(cause)));
            await service.Answers(Body, Times(2));
            Equal((await service.Health()).ToString(), "Degraded");
        }

        await Loads(service, () => Replace(path, "renumbered.onnx"));
        await service.Answers(Body, Times(4));
        Equal((await service.Health()).ToString(), "Healthy");
    }

    [Case]
    public static async Task AColumnMustKeepItsKind()
    {
        string path = Placed("dated.onnx");
        await using Service service = await Service.Start(path);
        Replace(path, "timed.onnx");
        await Service.Until(() => service.Logged.Any(line => line.Contains("columns are of other kinds")));
        await Loads(service, () => File.WriteAllBytes(path, File.ReadAllBytes(Service.Written("dated.onnx"))));
    }

    [Case]
    public static async Task InputsAndOutputsKeepTheirPlaces()
    {
        string path = Placed("ab.onnx");
        await using Service service = await Service.Start(path);
        await Loads(service, () => Replace(path, "ba.onnx"));
        Same(service.Predictor.PredictAll([Vector(5), Vector(3)]), [Vector(2), Vector(8)]);
    }

    [Case]
    public static async Task FollowsLinksFromOneEngineToTheOther()
    {
        string current = Path.GetFullPath(Scratch("current"));
        File.CreateSymbolicLink(current, Service.Written("double"));
        await using Service service = await Service.Start(current);
        foreach ((string target, int factor, string engine) in new[] { ("triple", 3, "tensorflow"), ("double.onnx", 2, "onnxruntime"), ("triple.onnx", 3, "onnxruntime") })
        {
            await Loads(service, () =>
            {
                File.Delete(current);
                File.CreateSymbolicLink(current, Service.Written(target));
            });
            await service.Answers(Body, Times(factor));
            Equal(service.Predictor.Engine, engine);
        }
    }

    [Case]
    public static async Task ServesTheHighestOfNumberedVersionsOnceItIsWhole()
    {
        string root = Path.GetFullPath(Scratch("versions"));
        Copy("double", "9", "*");
        await using Service service = await Service.Start(root);
        Copy("triple", "10", "*.pb");
        await Service.Until(() => service.Logged.Any(line => line.Contains("variables are missing")));
        await service.Answers(Body, Times(2), "/v1/models/m/versions/9:predict");
        await Loads(service, () => Copy("triple", "10", "variables.*"));
        await service.Answers(Body, Times(3), "/v1/models/m/versions/10:predict");
        await Loads(service, () => File.Copy(Service.Written("double.onnx"), Path.Combine(Directory.CreateDirectory($"{root}/11").FullName, "m.onnx")));
        await service.Answers(Body, Times(2), "/v1/models/m/versions/11:predict");

        void Copy(string model, string version, string pattern)
        {
            foreach (string file in Directory.GetFiles(Service.Written(model), pattern, SearchOption.AllDirectories))
            {
                string target = Path.Combine(root, version, Path.GetRelativePath(Service.Written(model), file));
                Directory.CreateDirectory(Path.GetDirectoryName(target)!);
                File.Copy(file, target);
            }
        }
    }

    [Case]
    public static async Task WarmingLeavesAModelsStateAlone()
    {
        await using Service service = await Service.Start("counting");
        await service.Answers(Body, Times(1));
        await service.Answers(Body, Times(2));
    }

    private static string Times(int factor) => $$"""{"predictions":[[{{factor}}.0,{{factor}}0.0]]}""";

    private static string Placed(string name)
    {
        string path = Path.GetFullPath(Scratch("model.onnx"));
        Replace(path, name);
        return path;
    }

    /// <summary>Every file gets one date, as in a container's image.</summary>
    private static void Replace(string path, string name)
    {
        File.Copy(Service.Written(name), $"{path}.new");
        File.SetLastWriteTimeUtc($"{path}.new", DateTime.UnixEpoch);
        File.Move($"{path}.new", path, overwrite: true);
    }

    private static async Task Loads(Service service, Action change)
    {
        int before = service.Measured("model.loads", "ok").Length;
        change();
        await Service.Until(() => service.Measured("model.loads", "ok").Length > before);
    }
}
