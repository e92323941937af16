namespace KerasCompat;

/// <summary>The members of <c>keras.datasets</c>, which download on first use, and readers for local data.</summary>
public static partial class Datasets
{
    /// <summary>scikit-learn's 1,797 handwritten digits: 8×8 uint8 images from 0 to 255, of which a fixed fifth is for testing.</summary>
    /// <returns>The images and labels for training, and those for testing.</returns>
    public static ((NDArray X, NDArray Y) Train, (NDArray X, NDArray Y) Test) LoadDigits() =>
        Py.Call<((NDArray, NDArray), (NDArray, NDArray))>("data.load_digits");

    /// <summary>Images and labels from a folder of IDX files, gzipped or not, that are named as MNIST's are.</summary>
    /// <param name="folder">The folder that holds the four files.</param>
    /// <returns>The images and labels for training, and those for testing.</returns>
    /// <exception cref="ArgumentException">A file is damaged or too large.</exception>
    /// <exception cref="FileNotFoundException">One of the files is missing.</exception>
    public static ((NDArray X, NDArray Y) Train, (NDArray X, NDArray Y) Test) LoadIdxFolder(string folder) =>
        Py.Call<((NDArray, NDArray), (NDArray, NDArray))>("data.read_idx_folder", Arguments.Required(folder));

    /// <summary>The array in one IDX file, gzipped or not, of at most 2 GiB.</summary>
    /// <param name="path">The file.</param>
    /// <returns>The array, in the file's shape and type.</returns>
    /// <exception cref="ArgumentException">A file is damaged or too large.</exception>
    /// <exception cref="FileNotFoundException">There is no such file.</exception>
    public static NDArray ReadIdx(string path) => Py.Call<NDArray>("data.read_idx", Arguments.Required(path));
}
