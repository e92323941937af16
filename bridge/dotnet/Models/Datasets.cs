namespace KerasCompat;

/// <summary>The members of <c>keras.datasets</c>, which download on first use, and readers for local data.</summary>
public static partial class Datasets
{
    /// <summary>scikit-learn's 1,797 handwritten digits: 8×8 uint8 images from 0 to 255, of which a fixed fifth is for testing.</summary>
    public static ((NDArray X, NDArray Y) Train, (NDArray X, NDArray Y) Test) LoadDigits() =>
        Py.Call<((NDArray, NDArray), (NDArray, NDArray))>("data.load_digits");

    /// <summary>Images and labels from a folder of IDX files, gzipped or not, that are named as MNIST's are.</summary>
    public static ((NDArray X, NDArray Y) Train, (NDArray X, NDArray Y) Test) LoadIdxFolder(string folder) =>
        Py.Call<((NDArray, NDArray), (NDArray, NDArray))>("data.read_idx_folder", Arguments.Required(folder));

    /// <summary>The array in one IDX file, gzipped or not, of at most 2 GiB.</summary>
    public static NDArray ReadIdx(string path) => Py.Call<NDArray>("data.read_idx", Arguments.Required(path));
}
