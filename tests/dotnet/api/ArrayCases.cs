internal static class ArrayCases
{
    private static readonly string[] Numeric =
        ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64", "complex128"];

    [Case]
    public static void AnItemConvertsOnlyWhereNothingIsLost()
    {
        Equal(Vector(1, 5, 2).ArgMax().Item<int>(), 1);
        Equal(Vector(1, 0.5f)[1].Item<double>(), 0.5);
        Throws<OverflowException>(() => NDArray.Scalar(300L).Item<byte>());
        Throws<InvalidCastException>(() => NDArray.Scalar(1.5).Item<int>());
    }

    [Case]
    public static void NullComparesAsInCSharp()
    {
        NDArray? nothing = null, live = Vector(1);
        That(nothing == null && !(nothing != null) && live != null && !(live == null) && nothing != live && !live!.Equals(nothing));
    }

    [Case]
    public static void AssignsThroughARangeAndCopiesViews()
    {
        NDArray zeros = NDArray.Zeros((3, 2));
        zeros[.., 1..2].Fill(1);
        That(zeros.Equals(new float[,] { { 0, 1 }, { 0, 1 }, { 0, 1 } }));
        NDArray matrix = NDArray.From(new[,] { { 10, 20 }, { 30, 40 } });
        Same(matrix[.., 0].ToArray<int>(), [10, 30]);
        Same(matrix.Transpose().ToArray<int>(), [10, 30, 20, 40]);
        Same(matrix.Take([1, -1, 0]).ToArray<int>(), [30, 40, 30, 40, 10, 20]);
        matrix[1].AsSpan<int>()[0] = 5;
        Equal(matrix[1, 0].Item<int>(), 5);
    }

    [Case]
    public static void ConvertsOnlyWhenAsked()
    {
        NDArray doubles = NDArray.From([1.5, 2.5]);
        Throws<InvalidCastException>(() => doubles.ToArray<int>(), "float64", "Cast(\"int32\")");
        Same(doubles.Cast(DType.Int32).ToArray<int>(), [1, 2]);
        Throws<InvalidCastException>(() => doubles[..] = Vector(1, 2), "float32", "float64");
        Throws<ArgumentException>(() => NDArray.Zeros(1, "uint8").Fill(300), "uint8", "300");

        float[][] jagged = [[1, 2, 3], [4, 5, 6]];
        float[,] rectangular = NDArray.From(jagged).ToArray2D<float>();
        That(rectangular.GetLength(0) == 2 && rectangular.GetLength(1) == 3 && rectangular[1, 0] == 4);
        Same(NDArray.From(rectangular).Transpose().ToJagged<float>()[2], [3, 6]);
        Equal(NDArray.From(new[] { jagged, jagged }).ToArray3D<float>()[1, 1, 2], 6);
        Equal(NDArray.From(new[,] { { "a" }, { "b" } }).ToArray2D<string>()[1, 0], "b");

        byte[] pixels = [.. Enumerable.Range(0, 12).Select(i => (byte)i)];
        NDArray image = NDArray.From(pixels.AsSpan(), 2, 2, 3);
        That(image.Shape == (2, 2, 3) && image.Equals(pixels) && image.Shape.Equals((2, 2, 3)) && image.Shape[^1] == 3);
        pixels[0] = 9;
        That(image[0, 0, 0].Equals(0));
    }

    [Case]
    public static void BadShapesAndIndicesAreNamed()
    {
        NDArray array = Noise(2, 3);
        Throws<ArgumentException>(() => NDArray.From(new float[5], 2, 3), "5 elements", "(2, 3)");
        Throws<ArgumentException>(() => array.Reshape(-1, -1), "(-1, -1)");
        Throws<ArgumentException>(() => NDArray.Zeros((100_000, 100_000)), "at most");
        Throws<ArgumentException>(() => NDArray.From(new int[][] { [1], [1, 2] }), "Row 1");
        Throws<ArgumentException>(() => NDArray.From(new decimal[1]), "Decimal");
        Throws<ArgumentException>(() => NDArray.From(new string[1]), "null");
        Throws<ArgumentException>(() => _ = array[0, 0, 0], "Too many");
        Throws<ArgumentException>(() => array[0] = Vector(1, 2), "(2,)", "(3,)");
        Throws<ArgumentException>(() => array.Transpose(0, 0), "once");
        Throws<ArgumentOutOfRangeException>(() => _ = array[.., 3], "axis 1", "length 3");
        Throws<InvalidOperationException>(() => array.Transpose().AsSpan<float>(), "Copy");
        Throws<InvalidOperationException>(() => array.Item<float>(), "(2, 3)");
    }

    [Case]
    public static void ChainsOfViewsMatchNumPy()
    {
        Random random = new(0);
        for (int trial = 0; trial < 600; trial++)
        {
            int[] shape = [.. Enumerable.Range(0, random.Next(5)).Select(_ => random.Next(20) == 0 ? 0 : random.Next(1, 5))];
            NDArray whole = NDArray.From([.. Enumerable.Range(0, shape.Aggregate(1, (a, b) => a * b))], new Shape(shape)), view = whole;
            NDArray original = whole.Copy();
            string chain = "";
            for (int link = 0; link < 3; link++)
            {
                (view, string text) = RandomView(view, random);
                chain += text;
            }

            Equal(view, PythonEscape.Evaluate<NDArray>($"lambda a: a{chain}", original), chain);
            if (view.Size > 0 && view.Rank > 0)
            {
                Equal(view.ToString(), PythonEscape.Evaluate<string>($"lambda a: np.array2string(a{chain}, 10000)", original), chain);
                int axis = random.Next(-view.Rank, view.Rank);
                Equal(view.ArgMax(axis), PythonEscape.Evaluate<NDArray>($"lambda a: a{chain}.argmax({axis})", original), chain);
            }

            // Writing shows whether it is a view. The source overlaps the target, and broadcasts.
            bool reversed = view.Rank > 0 && view.Size > 0;
            view[Slice.Ellipsis] = !reversed ? NDArray.Scalar(-1) : trial % 2 == 0 ? view[new Slice(step: -1)] : view[^1];
            string source = !reversed ? "-1" : trial % 2 == 0 ? "v[::-1].copy()" : "v[-1].copy()";
            Equal(whole, PythonEscape.Evaluate<NDArray>($"lambda a: [(v := a{chain}), v.__setitem__(..., {source}), a][-1]", original), chain);
        }
    }

    [Case]
    public static void CastsArgMaxAndAllCloseMatchNumPy()
    {
        NDArray values = NDArray.From([0, 1, 2.75, 100.5, 127]), wrapping = NDArray.From([-1, 300, 70_000, long.MinValue]);
        foreach ((string from, string to) in Numeric.SelectMany(from => Numeric.Select(to => (from, to))))
        {
            const string Cast = "lambda a, to: (a if to in ('bool', 'complex128') else a.real).astype(to)";
            Equal(values.Cast(from).Cast(to), PythonEscape.Evaluate<NDArray>(Cast, values.Cast(from), to), $"{from} to {to}");
            if (from == "int64" && to != "float16")
            {
                Equal(wrapping.Cast(to), PythonEscape.Evaluate<NDArray>(Cast, wrapping, to), to);
            }
        }

        double[] pool = [0, 1, 1 + 5e-6, 1 + 2e-5, 1e-9, double.NaN, double.PositiveInfinity, double.NegativeInfinity];
        Random random = new(1);
        for (int trial = 0; trial < 300; trial++)
        {
            NDArray a = NDArray.From(random.GetItems(pool, 1 + (trial % 2))), b = NDArray.From(random.GetItems(pool, a.Size));
            Equal(a.AllClose(b, equalNan: trial % 3 == 0), PythonEscape.Evaluate<bool>("lambda a, b, n: np.allclose(a, b, equal_nan=n)", a, b, trial % 3 == 0), $"{a} {b}");
            Equal(a.ArgMax(), PythonEscape.Evaluate<NDArray>("np.argmax", a), $"{a}");
        }
    }

    [Case]
    public static void PrintsAsNumPyDoes()
    {
        NDArray large = NDArray.From([.. Enumerable.Range(0, 4000)], 10, 20, 20);
        Equal(large.ToString(), PythonEscape.Evaluate<string>("str", large));
        Equal(NDArray.From([1f, 0.5f, float.NaN]).ToString(), "[ 1. 0.5 nan]");
        Equal(NDArray.From(["a", "bc"]).ToString(), "['a' 'bc']");
        Equal(NDArray.From([true, false]).ToString(), "[ True False]");
    }

    [Case]
    public static void FilesGoToAndFromNumPy()
    {
        Dictionary<string, NDArray> arrays = Numeric.ToDictionary(name => name, name => NDArray.From([1, 0, 3, 4, 5, 6], 2, 3).Cast(name).Transpose());
        (arrays["text"], arrays["scalar"], arrays["empty"]) = (NDArray.From(["", "日本😀"]), NDArray.Scalar(2.5), NDArray.Zeros((0, 2)));
        string path = Scratch("array.npy"), archive = Scratch("arrays.npz");
        foreach ((string name, NDArray array) in arrays)
        {
            array.Save(path);
            Equal(PythonEscape.Evaluate<NDArray>("np.load", path), array, name);
            foreach (string form in (string[])["a", "a.copy('F')", "a.astype(a.dtype.newbyteorder('>'))"])
            {
                PythonEscape.Evaluate<bool?>($"lambda path: np.save(path, [(a := np.load(path)), {form}][1])", path);
                Equal(NDArray.Load(path), array, $"{name} as {form}");
            }
        }

        NDArray.SaveArchive(archive, arrays);
        PythonEscape.Evaluate<bool?>("lambda path: np.savez_compressed(path, **dict(np.load(path)))", archive);
        Same(NDArray.LoadArchive(archive), arrays);
        Throws<InvalidDataException>(() => NDArray.LoadArchive(archive, maxBytes: 100), "maxBytes");
    }

    [Case]
    public static void DamagedFilesAreRefusedByName()
    {
        string path = Scratch("damaged.npy");
        Noise(3, 2).Save(path);
        byte[] whole = File.ReadAllBytes(path);
        byte[] huge = System.Text.Encoding.Latin1.GetBytes(System.Text.Encoding.Latin1.GetString(whole).Replace("(3, 2), }          ", "(99999999999, 2), }"));
        foreach (byte[] bytes in Enumerable.Range(0, whole.Length).Select(length => whole[..length]).Concat([[.. whole, 0], "a,b\n1,2\n3,4"u8.ToArray(), huge]))
        {
            File.WriteAllBytes(path, bytes);
            Throws<InvalidDataException>(() => NDArray.Load(path), "damaged.npy");
        }

        Throws<InvalidDataException>(() => NDArray.LoadArchive(path), "damaged.npy");
        PythonEscape.Evaluate<bool?>("lambda path: np.save(path, np.array([{}]))", path);
        Throws<InvalidDataException>(() => NDArray.Load(path), "'|O'");

        string archive = Scratch("flipped.npz");
        PythonEscape.Evaluate<bool?>("lambda path: np.savez(path, a=np.zeros(100))", archive);
        byte[] zipped = File.ReadAllBytes(archive);
        zipped[500] ^= 1;
        File.WriteAllBytes(archive, zipped);
        Throws<InvalidDataException>(() => NDArray.LoadArchive(archive), "flipped.npz", "checksum");
    }

    /// <summary>A view, and the NumPy that gives the same.</summary>
    private static (NDArray View, string NumPy) RandomView(NDArray array, Random random)
    {
        int[] order = [.. Enumerable.Range(0, array.Rank).OrderBy(_ => random.Next())];
        switch (random.Next(4))
        {
            case 0:
                return (array.Transpose(order), $".transpose([{string.Join(',', order)}])");
            case 1 when array.Size > 0:
                int[] divisors = [.. Enumerable.Range(1, array.Size).Where(n => array.Size % n == 0)];
                int first = random.GetItems(divisors, 1)[0];
                int[] shape = [first, -1, random.GetItems([.. divisors.Where(n => array.Size / first % n == 0)], 1)[0]];
                return (array.Reshape(shape), $".reshape({string.Join(',', shape)})");
            default:
                List<(Slice Slice, string Text)> key = [.. array.Shape.ToArray().Take(random.Next(array.Rank + 1)).Select(RandomSlice)];
                key.InsertRange(random.Next(key.Count + 1), random.Next(4) == 0 ? [(Slice.NewAxis, "None")] : []);
                return (array[[.. key.Select(part => part.Slice)]], $"[{string.Concat(key.Select(part => part.Text + ','))}...]");
        }

        (Slice, string) RandomSlice(int length)
        {
            int position = random.Next(-length, length), step = random.GetItems([1, 1, 2, -1, -2, 3], 1)[0];
            int? start = Bound(), stop = Bound();
            return length > 0 && random.Next(4) == 0 ? (position, $"{position}") : (new Slice(start, stop, step), $"{start}:{stop}:{step}");

            int? Bound() => random.Next(3) == 0 ? random.Next(-length - 2, length + 3) : null;
        }
    }
}
