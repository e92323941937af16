namespace KerasCompat;

/// <summary>Groups texts of like length, since a padded place costs as much as a token.</summary>
internal static class TextBatches
{
    // Enough for matrix products to run at full speed, and few enough for a layer's results to stay in the cache.
    private const int MostTokens = 1024;

    // A call reads all the weights, which takes about as long as computing this many tokens.
    private const int TokensForACall = 16;

    /// <summary>The rows of each batch, the longest first. A batch ends when its padding would cost more than another call.</summary>
    public static IEnumerable<int[]> Plan(int[] lengths)
    {
        int[] order = [.. Enumerable.Range(0, lengths.Length).OrderByDescending(row => lengths[row])];
        for (int start = 0, end = 0; start < order.Length; start = end)
        {
            int longest = Math.Max(lengths[order[end++]], 1), padding = 0;
            while (end < order.Length && end - start < MostTokens / longest && (padding += longest - lengths[order[end]]) <= TokensForACall)
            {
                end++;
            }

            yield return order[start..end];
        }
    }
}
