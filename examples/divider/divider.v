// A binary16 divider that rounds to nearest, with flags: invalid, divide by zero, overflow,
// underflow, inexact. Compile with -DNO_STICKY to plant a bug.
module divider(input [15:0] a, b, output reg [15:0] result, output reg [4:0] flags);
  localparam INF = 15'h7c00;
  wire [14:0] x = a[14:0], y = b[14:0];
  wire sign = a[15] ^ b[15];
  wire signalling = x > INF && !x[9] || y > INF && !y[9];
  wire undefined = x == y && (x == 0 || x == INF);
  reg [33:0] dividend, divisor, quotient;
  reg [19:0] rounded;
  reg sticky, tiny;
  integer exponent;

  always @* begin
    {flags, tiny} = 0;
    if (x > INF || y > INF || undefined) {result, flags[4]} = {16'h7e00, signalling || undefined};
    else if (x == INF || y == 0) {result, flags[3]} = {sign, INF, x != INF};
    else if (x == 0 || y == INF) result = {sign, 15'b0};
    else begin
      dividend = {|x[14:10], x[9:0], 23'b0};
      divisor = {|y[14:10], y[9:0]};
      exponent = (x[14:10] ? x[14:10] : 1) - (y[14:10] ? y[14:10] : 1) + 3;
      quotient = dividend / divisor;
      sticky = dividend % divisor != 0;
      // Down to 11 bits and a guard bit, or fewer for a subnormal result.
      while (quotient >> 12 || exponent < 1) begin
        tiny = !(quotient >> 12);
        {quotient, sticky} = {quotient >> 1, sticky | quotient[0]};
        exponent = exponent + 1;
      end
`ifdef NO_STICKY
      sticky = 0;
`endif
      rounded = (exponent - 1 << 10) + (quotient >> 1) + (quotient[0] && (sticky || quotient[1]));
      flags[2] = rounded >= INF;
      flags[0] = quotient[0] || sticky || flags[2];
      flags[1] = tiny && flags[0];
      result = {sign, flags[2] ? INF : rounded[14:0]};
    end
  end
endmodule
