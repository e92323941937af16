using System.Text.Unicode;

/// <summary>Strings that are not text.</summary>
internal static class BytesCases
{
    // Whole and cut-off characters, a BOM, an encoded surrogate, an overlong form, and NULs.
    private static readonly byte[][] Pieces =
        [[0], [0, 0], [0x89], [0xFF], [0x41], [0xC3], [0xC3, 0xA9], [0xEF, 0xBB, 0xBF], [0xED, 0xB2, 0x80], [0xF0, 0x9F, 0x92, 0xA9], [0xF0, 0x9F], [0xC0, 0x80]];

    [Case]
    public static void AnyBytesSurviveEveryWayThrough()
    {
        Tensor input = Layers.Input([], "string");
        using Model identity = new(input, Layers.Identity().Apply(input));
        Random random = new(0);
        string path = Scratch("strings.npy"), archive = Scratch("strings.npz");
        foreach (byte[][] pieces in (byte[][][])[Pieces, [.. Pieces.Where(piece => Utf8.IsValid(piece))]])
        {
            byte[][] strings = [.. Enumerable.Range(0, 100).Select(_ => random.GetItems(pieces, random.Next(5)).SelectMany(piece => piece).ToArray())];
            NDArray array = NDArray.FromBytes(strings);
            string[] hex = [.. strings.Select(Convert.ToHexStringLower)];
            Same(PythonEscape.Evaluate<string[]>("lambda a: [s.hex() for s in a.numpy()]", array), hex);
            array.Save(path);
            NDArray.SaveArchive(archive, new Dictionary<string, NDArray> { ["a"] = array });
            using Dataset rows = Dataset.From(array), batches = Dataset.FromBatches([array]);
            NDArray[] copies =
            [
                Tensor.From(array).ToNDArray(), NDArray.From(array.ToArray<string>()), NDArray.Load(path), NDArray.LoadArchive(archive)["a"],
                NDArray.From([.. rows.Select(row => row.X.Item<string>())]), batches.Single().X, identity.Predict(array), identity.Predict(array, batchSize: 100),
                NDArray.From([.. Enumerable.Range(0, array.Size).Select(i => Tensor.From(array[i]).Item<string>())]),
            ];
            foreach ((int way, NDArray copy) in copies.Index())
            {
                Same(copy.ToBytes().Select(Convert.ToHexStringLower), hex, $"way {way}");
                Equal(copy, array);
            }

            const string InNumPy = "lambda path: [(s if isinstance(s, bytes) else s.encode()).hex() for s in np.load(path)]";
            Same(PythonEscape.Evaluate<string[]>(InNumPy, path), strings.Select(bytes => Convert.ToHexStringLower(bytes.AsSpan().TrimEnd((byte)0))));
        }
    }

    [Case]
    public static void TextIsItsUtf8AndOtherBytesPrintAsInPython()
    {
        Equal(NDArray.FromBytes("é💩"u8.ToArray(), []), NDArray.From(["é💩", ""]));
        That(NDArray.FromBytes([0x89]) != NDArray.FromBytes([0x8A]));
        Equal(NDArray.FromBytes([0x89, 0x50, 0x27, 0], [0x41]).ToString(), @"[b'\x89P\x27\x00' 'A']");
        Throws<InvalidCastException>(() => NDArray.From(new byte[] { 1 }).ToBytes(), "uint8", "ToArray");
        Throws<ArgumentException>(() => NDArray.FromBytes([], null!), "null");
    }

    [Case]
    public static void ASavedModelTakesAndGivesEncodedImages()
    {
        string folder = Scratch("flip");
        PythonEscape.Evaluate<bool?>(
            "lambda folder: tf.saved_model.save(tf.Module(), folder, tf.function(lambda png: tf.map_fn("
            + "lambda one: tf.io.encode_png(tf.io.decode_png(one)[::-1]), png), input_signature=[tf.TensorSpec([None], tf.string)], autograph=False))",
            folder);
        NDArray pixels = NDArray.From<byte>([0x89, 0, 0xFF, 7], 2, 2, 1);
        byte[] png = Ops.Raw("EncodePng", [pixels])[0].ToNDArray().ToBytes()[0];
        using Model flip = Model.Load(folder);
        byte[] flipped = flip.Predict(NDArray.FromBytes(png, png)).ToBytes()[1];
        Equal(Ops.Raw("DecodePng", [NDArray.FromBytes(flipped)[0]])[0].ToNDArray(), pixels[new Slice(step: -1)]);
    }

    [Case]
    public static void AnyByteButZeroIsTrueInAFile()
    {
        string path = Scratch("flags.npy");
        PythonEscape.Evaluate<bool?>("lambda path: np.save(path, np.array([0, 1, 2, 255], 'uint8').view(bool))", path);
        NDArray expected = NDArray.From([false, true, true, true]);
        Equal(NDArray.Load(path), expected);
        Equal(PythonEscape.Evaluate<NDArray>("np.load", path), expected);
    }
}
