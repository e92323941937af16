namespace KerasCompat;

/// <summary>Puts tokenizers before an engine whose graph takes ids. It runs many texts in batches, and answers in their order.</summary>
internal sealed class TextEngine : IEngine
{
    private readonly IEngine engine;
    private readonly TextInput[] texts;

    /// <summary>For each input of the graph: the caller's input that feeds it, which of the texts that is, and what it takes.</summary>
    private readonly (int Input, int Text, Part Part)[] feeds;

    private TextEngine(IEngine engine, TextInput[] texts, bool namesAsIdentifiers)
    {
        (this.engine, this.texts) = (engine, texts);
        TensorSpec[] graph = engine.Description.Inputs;
        feeds = Array.ConvertAll(graph, _ => (0, -1, Part.Other));
        foreach ((int text, TextInput input) in texts.Index())
        {
            foreach ((string? name, Part part) in new[] { (input.Ids, Part.Ids), (input.Mask, Part.Mask), (input.Types, Part.Types) })
            {
                if (name is not null)
                {
                    feeds[Find(name)] = (0, text, part);
                }
            }
        }

        int[] shown = [.. Enumerable.Range(0, graph.Length).Where(i => feeds[i].Part is Part.Other or Part.Ids)];
        for (int i = 0; i < feeds.Length; i++)
        {
            feeds[i].Input = Array.IndexOf(shown, feeds[i].Part == Part.Other ? i : Find(texts[feeds[i].Text].Ids));
        }

        Description = engine.Description with
        {
            Inputs = Array.ConvertAll(shown, i => feeds[i].Part == Part.Ids ? new(Shown(texts[feeds[i].Text].Name), DType.String, null) : graph[i]),
            HasRows = true,
        };

        string Shown(string name) => namesAsIdentifiers ? InputRules.AsIdentifier(name) : name;

        int Find(string name) =>
            Array.FindIndex(graph, spec => spec.Name == Shown(name) && (spec.DType == DType.Int32 || spec.DType == DType.Int64)) is >= 0 and int found
                ? found
                : throw new InvalidDataException($"Its tokenizer feeds the integers \"{name}\", but its graph takes [{string.Join(", ", graph.AsEnumerable())}]");
    }

    private enum Part
    {
        Other,
        Ids,
        Mask,
        Types,
    }

    public string Name => engine.Name;

    public ModelDescription Description { get; }

    /// <summary>The engine itself if its file has no tokenizer. It is disposed if that is damaged.</summary>
    public static IEngine Around(IEngine engine, bool fileIsOurs, bool namesAsIdentifiers)
    {
        try
        {
            return engine.Description.Metadata.TryGetValue(TextRecord.Key, out string? record) && (fileIsOurs || TextRecord.IsOurs(record))
                ? new TextEngine(engine, TextRecord.Read(record), namesAsIdentifiers)
                : engine;
        }
        catch
        {
            engine.Dispose();
            throw;
        }
    }

    public NDArray[] Run(NDArray[] inputs, CancellationToken cancellation)
    {
        var encoded = new Encoded[texts.Length][];
        foreach ((int input, int text, _) in feeds.Where(feed => feed.Part == Part.Ids))
        {
            encoded[text] = Encode(Description.Inputs[input].Name, texts[text].Tokenizer, inputs[input], cancellation);
        }

        int[] lengths = [.. Enumerable.Range(0, encoded[0].Length).Select(row => encoded.Sum(text => text[row].Ids.Length))];
        if (lengths.Length <= 1)
        {
            return engine.Run(Feed(inputs, encoded, new int[lengths.Length]), cancellation);
        }

        var outputs = new NDArray[Description.Outputs.Length];
        foreach (int[] rows in TextBatches.Plan(lengths))
        {
            cancellation.ThrowIfCancellationRequested();
            foreach ((int i, NDArray batch) in engine.Run(Feed(inputs, encoded, rows), cancellation).Index())
            {
                outputs[i] = Place(Description.Outputs[i], batch, rows, lengths, outputs[i]);
            }
        }

        return outputs;
    }

    public int Run<TInput, TOutput>(ReadOnlySpan<TInput> input, ReadOnlySpan<int> shape, Span<TOutput> output)
        where TInput : unmanaged
        where TOutput : unmanaged => throw new ArgumentException("The model takes texts. Pass them in an NDArray.");

    public void Dispose() => engine.Dispose();

    private static Encoded[] Encode(string name, Tokenizer tokenizer, NDArray array, CancellationToken cancellation)
    {
        if (array.Layout.Dimensions is not ([_] or [_, 1 or 2]))
        {
            throw new ArgumentException($"The input \"{name}\" takes texts of shape (n), or pairs of shape (n, 2). Received: shape {array.Shape}.");
        }

        string[] strings = (string[])array.Flat();
        var encoded = new Encoded[array.Shape[0]];
        for (int row = 0; row < encoded.Length; row++)
        {
            cancellation.ThrowIfCancellationRequested();
            encoded[row] = strings.Length == encoded.Length ? tokenizer.Encode(strings[row]) : tokenizer.Encode(strings[2 * row], strings[(2 * row) + 1]);
        }

        return encoded;
    }

    private static NDArray Padded(Encoded[] encoded, int[] rows, Part part, int padId)
    {
        int width = rows.Aggregate(1, (longest, row) => Math.Max(longest, encoded[row].Ids.Length));
        NDArray padded = NDArray.Zeros([rows.Length, width], DType.Int32);
        for (int i = 0; i < rows.Length; i++)
        {
            Span<int> places = padded.AsSpan<int>().Slice(i * width, width);
            (int[] ids, int[] types) = encoded[rows[i]];
            if (part == Part.Mask)
            {
                places[..ids.Length].Fill(1);
            }
            else
            {
                (part == Part.Ids ? ids : types).CopyTo(places);
                places[ids.Length..].Fill(part == Part.Ids ? padId : 0);
            }
        }

        return padded;
    }

    private NDArray[] Feed(NDArray[] inputs, Encoded[][] encoded, int[] rows) =>
    [
        .. feeds.Zip(engine.Description.Inputs, (feed, spec) => feed.Part == Part.Other
            ? inputs[feed.Input].Take(rows)
            : Padded(encoded[feed.Text], rows, feed.Part, texts[feed.Text].Tokenizer.PadId).Cast(spec.DType)),
    ];

    /// <summary>Copies a batch's rows to their places in the whole output, which grows to hold them. Padding stays zero.</summary>
    private NDArray Place(TensorSpec spec, NDArray batch, int[] rows, int[] lengths, NDArray? whole)
    {
        int[] shape = batch.Layout.Dimensions;
        if (shape is not [int count, ..] || count != rows.Length)
        {
            throw new InvalidOperationException($"The output \"{spec.Name}\" has no row for each text, so pass one text at a time. Its shape is {batch.Shape}.");
        }

        int[] needed = [lengths.Length, .. shape[1..].Select((length, axis) => Math.Max(length, whole?.Shape[axis + 1] ?? 0))];
        if (whole is null || !needed.SequenceEqual(whole.Layout.Dimensions))
        {
            NDArray grown = NDArray.Zeros(needed, batch.DType);
            if (whole is not null)
            {
                grown[Extent(whole.Layout.Dimensions)] = whole;
            }

            whole = grown;
        }

        bool isPerToken = texts.Length == 1 && spec.Shape is { Rank: > 1 } declared && declared[1] == Shape.Unknown && shape[1] == lengths[rows[0]];
        Slice[] part = Extent(shape);
        for (int i = 0; i < rows.Length; i++)
        {
            if (isPerToken)
            {
                part[1] = ..lengths[rows[i]];
            }

            part[0] = i;
            NDArray row = batch[part];
            part[0] = rows[i];
            whole[part] = row;
        }

        return whole;

        static Slice[] Extent(int[] shape) => Array.ConvertAll(shape, length => (Slice)(..length));
    }
}
