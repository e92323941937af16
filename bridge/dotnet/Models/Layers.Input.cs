namespace KerasCompat;

// In the manifest, batchSize is not Input's second parameter, so Input(5, 4) can mean only a shape.
public static partial class Layers
{
    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    public static Tensor Input(int first, int second, DType? dtype = null, string? name = null) =>
        Input((first, second), dtype, name);

    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    public static Tensor Input(int first, int second, int third, DType? dtype = null, string? name = null) =>
        Input((first, second, third), dtype, name);

    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    public static Tensor Input(int first, int second, int third, int fourth, DType? dtype = null, string? name = null) =>
        Input((first, second, third, fourth), dtype, name);

    /// <summary>A model's input, of these lengths without the batch axis.</summary>
    public static Tensor Input(int first, int second, int third, int fourth, int fifth, DType? dtype = null, string? name = null) =>
        Input((first, second, third, fourth, fifth), dtype, name);
}
