using System.Diagnostics;
using System.Runtime.InteropServices;

/// <summary>test_serving_texts.py runs these without ICU, in the folder where it has written the models.</summary>
internal static class TextCases
{
    private static readonly string[] Varied = [.. Enumerable.Range(0, 300).Select(i => string.Join(' ', Enumerable.Repeat($"Ada {i}", i * 7 % 23)))];

    /// <summary>Answers the texts of a file, alone and in pairs.</summary>
    public static void Encode()
    {
        List<string> texts = [];
        using BinaryReader reader = new(File.OpenRead("texts.bin"));
        while (reader.BaseStream.Position < reader.BaseStream.Length)
        {
            texts.Add(new(MemoryMarshal.Cast<byte, char>(reader.ReadBytes(reader.ReadInt32()))));
        }

        using Predictor predictor = Predictor.Load("tried.onnx");
        NDArray all = NDArray.From([.. texts]);
        foreach ((string name, NDArray x) in new[] { ("single", all), ("pair", all[..(texts.Count / 2 * 2)].Reshape(-1, 2)) })
        {
            foreach ((int i, NDArray output) in predictor.PredictAll(x).Index())
            {
                output.Save($"{name}{i}.npy");
            }
        }
    }

    [TextCase]
    public static void AnswersInTheCallersOrderFromAnyThread()
    {
        using Predictor predictor = Predictor.Load("sums.onnx");
        Equal(predictor.Inputs.Single(), new TensorSpec("text", DType.String, null));
        long[] alone = Array.ConvertAll(Varied, text => predictor.PredictAll(NDArray.From([text]))["sum"].ToArray<long>()[0]);
        That(alone.Distinct().Count() > 100);
        Parallel.For(0, 8, _ => Same(predictor.PredictAll(NDArray.From(Varied))["sum"].ToArray<long>(), alone));
        Same(predictor.PredictAll(new Dictionary<string, NDArray> { ["text"] = NDArray.From(Varied).Reshape(-1, 1) })["sum"].ToArray<long>(), alone);
        Equal(predictor.PredictAll(NDArray.From(Varied)[..0])["sum"].Size, 0);
    }

    [TextCase]
    public static void BatchesAreBoundedAndHardlyPadded()
    {
        using Predictor predictor = Predictor.Load("sums.onnx");
        Predictions answers = predictor.PredictAll(NDArray.From([.. Varied, .. Varied, .. Varied]));
        (long[] places, long[] widths) = (answers["places"].ToArray<long>(), answers["width"].ToArray<long>());
        That(places.Max() is > 512 and <= 2048);
        That(widths.Sum() < 1.05 * answers["tokens"].ToArray<long>().Sum());
    }

    [TextCase]
    public static async Task ACancelledCallLeavesThePredictorUsable()
    {
        using Predictor predictor = Predictor.Load("sums.onnx");
        using CancellationTokenSource source = new();
        Task call = predictor.PredictAllAsync(NDArray.From([.. Enumerable.Repeat(Varied[3], 1_000_000)]), source.Token);
        await source.CancelAsync();
        EndsCancelled(call);
        Equal((await predictor.PredictAllAsync(NDArray.From(Varied)))["sum"].Size, Varied.Length);
    }

    [TextCase]
    public static void ALongTextIsReadOnlyAsFarAsItMatters()
    {
        string start = string.Concat(Enumerable.Repeat("Ada met Charles. ", 100)), book = string.Concat(Enumerable.Repeat(start, 10_000));
        foreach (string name in new[] { "cased", "roberta", "xlm" })
        {
            using Predictor predictor = Predictor.Load($"{name}.onnx");
            long before = GC.GetAllocatedBytesForCurrentThread();
            Close(predictor.PredictAll(NDArray.From([book]))[0], predictor.PredictAll(NDArray.From([start]))[0]);
            Close(predictor.PredictAll(NDArray.From([book, start], 1, 2))[0], predictor.PredictAll(NDArray.From([start + start, start], 1, 2))[0]);
            That(GC.GetAllocatedBytesForCurrentThread() - before < book.Length);
        }

        using Predictor bert = Predictor.Load("cased.onnx");
        Throws<ArgumentException>(() => bert.PredictAll(NDArray.From([new string(' ', 5_000_000) + "Ada"])), "5000003 characters", "4194304");
    }

    [TextCase]
    public static void RefusesWhatIsNoText()
    {
        using Predictor predictor = Predictor.Load("cased.onnx");
        Throws<ArgumentException>(() => predictor.PredictAll(NDArray.From([1, 2], 1, 2)), "\"text\" must be string");
        Throws<ArgumentException>(() => predictor.PredictAll(NDArray.From(["a", "b", "c"], 1, 3)), "pairs of shape (n, 2)", "(1, 3)");
        Throws<InvalidOperationException>(() => predictor.Classify(Varied), "no class names");
    }

    [TextCase]
    public static void ADamagedTokenizerIsRefusedOnLoading()
    {
        foreach (string name in new[] { "cut", "flipped", "emptied" })
        {
            Throws<ArgumentException>(() => Predictor.Load($"{name}.onnx"), $"{name}.onnx", "tokenizer is damaged");
        }

        Throws<ArgumentException>(() => Predictor.Load("newer.onnx"), "version 99", "Update");
        Throws<ArgumentException>(() => Predictor.Load("renamed.onnx"), "\"other_ids\"", "input_ids");
    }

    [TextCase]
    public static void EntitiesHaveTheirPlacesInTheCallersString()
    {
        const string Text = "😀 \u0000Ada Lovelace, ADA and 𠀀 Zo\u0308e in London.";
        foreach (string name in new[] { "cased", "uncased", "roberta", "xlm" })
        {
            using Predictor predictor = Predictor.Load($"tagger_{name}.onnx");
            string many = string.Concat(Enumerable.Repeat(Text + "\n", 40));
            NamedEntity[][] found = predictor.FindEntities(Text, "", many);
            string[] expected = name == "uncased" ? ["PER Ada Lovelace", "PER ADA", "PER Zo\u0308e", "LOC London"] : ["PER Ada Lovelace", "PER Zo\u0308e", "LOC London"];
            Same(found[0].Select(entity => $"{entity.Name} {entity.Text}"), expected);
            Same(found[0].Select(entity => entity.Start), expected.Select(entity => Text.IndexOf(entity[4..], StringComparison.Ordinal)));
            Close(found[0][0].Probability, Math.Exp(2) / (Math.Exp(2) + 3));
            Same(found[1], []);
            That(found[2].All(entity => many[entity.Start..entity.End] == entity.Text));
            Equal(found[2].Count(entity => entity.Text == "London"), 40);
            Equal(predictor.FindEntities(["London"], EntityGrouping.Tokens)[0].Single().Text, "Lon");
            Throws<InvalidOperationException>(() => predictor.Classify(Text), "FindEntities");
        }
    }

    [TextCase]
    public static async Task ClassifiesTextsInAnyCollection()
    {
        using Predictor predictor = Predictor.Load("lengths.onnx");
        string[] texts = [Varied[3], "a"];
        List<string> list = [.. texts];
        Classification[][] answers =
        [
            predictor.Classify(texts), predictor.Classify(list), predictor.Classify([Varied[3], "a"]), predictor.Classify(NDArray.From(texts)),
            [.. predictor.Classify(Varied[3]), .. predictor.Classify("a")], predictor.Classify(new[,] { { "a", Varied[3] }, { "a", "a" } }),
            await predictor.ClassifyAsync(texts), await predictor.ClassifyAsync(list),
            [.. predictor.Classify(list, top: 2).Select(row => row[0])], [.. predictor.Classify(texts, top: 2).Select(row => row[0])],
        ];
        Array.ForEach(answers, answer => Same(answer.Select(best => best.Name), ["long", "short"]));

        // The same must compile for a model, which would need Python to run.
        _ = new Func<Model, Classification[][]>(model =>
        [
            model.Classify(texts), model.Classify(list), model.Classify(["a", "b"]), model.Classify("a"), model.Classify(new[,] { { "a", "b" } }), model.Classify(NDArray.From(texts)),
        ]);
    }

    [TextCase]
    public static async Task ClassifiesPixelsToo()
    {
        using Predictor predictor = Predictor.Load("colours.onnx");
        NDArray pixels = NDArray.From([0f, 3, 1, 0, 5, 1, 9, 0, 2, 1, 0, 2], 2, 1, 2, 3);
        Classification[] best = predictor.Classify(pixels);
        Same(best.Select(found => (found.Name, found.Index)), [("green", 1), ("red", 0)]);
        Close(best[0].Probability, Math.Exp(4) / (1 + Math.Exp(4) + Math.E));
        Same(await predictor.ClassifyAsync(pixels), best);
        Same(predictor.Classify(pixels, top: 9)[1].Select(found => found.Name), ["red", "blue", "green"]);
        Same(predictor.Classify(pixels[..0]), []);
        Throws<ArgumentException>(() => predictor.Classify(NDArray.From([float.NaN, 0, 0], 1, 1, 1, 3)), "NaN");
    }

    [TextCase]
    public static void TheProcessHasNoPythonTensorFlowOrIcu()
    {
        using Predictor predictor = Predictor.Load("uncased.onnx");
        Close(predictor.PredictAll(NDArray.From(["DÉJÀ VU"]))[0], predictor.PredictAll(NDArray.From(["deja vu"]))[0]);
        using Process self = Process.GetCurrentProcess();
        Same(self.Modules.Cast<ProcessModule>().Select(module => module.ModuleName).Where(name => name.Split('.', '_')[0] is "libpython3" or "libtensorflow" or "libicuuc"), []);
    }
}

[AttributeUsage(AttributeTargets.Method)]
internal sealed class TextCaseAttribute : Attribute;
